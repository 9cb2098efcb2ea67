# Table 6: no attention, with Hesim.
encoder: {attention: false}
method: {name: attbhfa, attbhfa: {similarity: hellinger}}
