# DBRN ablation: region weights to the power 2.
method: {name: dbrn, dbrn: {omega: 2.0, support_scales: [1.0]}}
