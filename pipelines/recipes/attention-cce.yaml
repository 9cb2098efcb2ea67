# Table 6: attention, with cross-entropy alone.
encoder: {attention: true}
method: {name: attbhfa, attbhfa: {similarity: none}}
