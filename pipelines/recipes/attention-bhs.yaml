# Table 6: attention, with BHS.
encoder: {attention: true}
method: {name: attbhfa, attbhfa: {similarity: eq14}}
