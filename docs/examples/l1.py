def l1(reference, estimate):
    return (estimate - reference).abs().mean(1)
