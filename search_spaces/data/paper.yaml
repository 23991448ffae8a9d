# The corpora of Fujimura and Toda's Table 1. Put this file in the folder that
# `nytt data download` filled, beside your own licensed copy of CHiME-3.
# CHiME's `observed`, `added` and `test_seen` stand for the paper's A, B and C. They are cut from
# about half of the sessions, since `test` and `dev` each hold one of every environment.
speech:
  train: librispeech-train
  test: librispeech-test
noise:
  CHiME: CHiME3/data/audio/16kHz/backgrounds
  DEMAND:
    noisy: voicebank-noisy/noisy_trainset_28spk_wav
    clean: voicebank-clean/clean_trainset_28spk_wav
  DCASE: dcase/dcase2016_task2_train_dev/dcase2016_task2_train
test_noise: CHiME
added_noise: [CHiME, DEMAND]
