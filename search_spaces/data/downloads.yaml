# What `nytt data download` fetches: about 12 GB. CHiME-3 is not openly licensed, so DEMAND is the
# test noise here. paper.yaml has the paper's own arrangement.
archives:
  librispeech-train:
    url: https://www.openslr.org/resources/12/train-clean-100.tar.gz
    checksum: sha256:d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2
    credit: LibriSpeech, by V. Panayotov and others
  librispeech-test:
    url: https://www.openslr.org/resources/12/test-clean.tar.gz
    checksum: sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23
    credit: LibriSpeech, by V. Panayotov and others
  voicebank-clean:
    url: https://datashare.ed.ac.uk/bitstreams/245452b6-6235-44b6-a6f9-e7eb19797769/download
    checksum: md5:d2d5a45ec32f8fcbf201bde0447e20ba
    credit: VoiceBank-DEMAND, by C. Valentini-Botinhao (doi:10.7488/ds/2117)
  voicebank-noisy:
    url: https://datashare.ed.ac.uk/bitstreams/ecb5a102-bb00-46d3-8af5-40c79823b837/download
    checksum: md5:1fca9e8bafb8cd069f6653c6d92f9e9c
    credit: VoiceBank-DEMAND, by C. Valentini-Botinhao (doi:10.7488/ds/2117)
  dcase:
    url: https://archive.org/download/dcase2016_task2_train_dev/dcase2016_task2_train_dev.zip
    checksum: md5:4e1b5e8887159193e8624dec801eb9e7
    credit: DCASE 2016 Challenge, task 2

data:
  speech:
    train: librispeech-train
    test: librispeech-test
  noise:
    DEMAND:
      noisy: voicebank-noisy/noisy_trainset_28spk_wav
      clean: voicebank-clean/clean_trainset_28spk_wav
    DCASE: dcase/dcase2016_task2_train_dev/dcase2016_task2_train
  test_noise: DEMAND
