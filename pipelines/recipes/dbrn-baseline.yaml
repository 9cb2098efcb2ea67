# DBRN ablation: none of its three switches.
method: {name: dbrn, dbrn: {omega: 0.0, support_scales: [1.0]}}
