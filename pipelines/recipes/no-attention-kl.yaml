# Table 6: no attention, with KL.
encoder: {attention: false}
method: {name: attbhfa, attbhfa: {similarity: kl}}
