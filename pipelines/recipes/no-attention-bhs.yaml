# Table 6: no attention, with BHS.
encoder: {attention: false}
method: {name: attbhfa, attbhfa: {similarity: eq14}}
