# Table 6: no attention, with cross-entropy alone.
encoder: {attention: false}
method: {name: attbhfa, attbhfa: {similarity: none}}
