title: Does a warm start beat NyTT, and a spectral gate?
methods: [nytt, warm.py:warm]
systems: {gate: gate.py:gate}
metrics: [si_sdr, estoi, segsnr.py:segsnr]
claims:
  - {name: warm, text: It beats NyTT, methods: [warm, nytt], axis: method, equals: warm}
  - {name: gate, text: It beats the gate, methods: [warm, gate], axis: method, equals: warm}
