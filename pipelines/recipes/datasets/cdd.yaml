# Novel classes, as in Table 2 of the ATTBHFA-Net paper. Niloy et al.
data: {name: cdd}
split: {by: class}
method: {attbhfa: {hidden: 0}}
