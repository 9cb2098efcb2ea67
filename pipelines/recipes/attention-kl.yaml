# Table 6: attention, with KL.
encoder: {attention: true}
method: {name: attbhfa, attbhfa: {similarity: kl}}
