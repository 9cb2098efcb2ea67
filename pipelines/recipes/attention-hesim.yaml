# Table 6: attention, with Hesim.
encoder: {attention: true}
method: {name: attbhfa, attbhfa: {similarity: hellinger}}
