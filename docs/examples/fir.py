from torch import nn


class Fir(nn.Module):
    def __init__(self, sample_rate, taps=31):
        super().__init__()
        self.filter = nn.Conv1d(1, 1, taps, padding="same", bias=False)
        nn.init.dirac_(self.filter.weight)

    def forward(self, audio):
        return self.filter(audio[:, None])[:, 0]
