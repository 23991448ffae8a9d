title: Can NyTT undo quantisation?
degradation: quantise.py:quantise
model: {name: fir.py:Fir, options: {taps: 15}}
training: {loss: l1.py:l1}
snr_x: 8  # a degradation of one's own takes these as its levels: here, bits
snr_y: [4, 5, 6]
same_snr_y: true
test_snr: [4, 5]
methods: [ctt, nytt]
