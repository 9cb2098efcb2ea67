# DBRN ablation: region weights.
method: {name: dbrn, dbrn: {omega: 1.0, support_scales: [1.0]}}
