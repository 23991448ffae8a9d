def warm(task, recipe, seed):
    """NyTT; then the same network goes on, with targets that it has cleaned."""
    noisy = task.noisy_targets(recipe)
    first = task.fit(recipe, noisy, recipe.snr_y, seed)
    cleaner = task.enhance(first, noisy)
    return task.fit(recipe, cleaner, recipe.later_snr_y, seed, iteration=2, start=first)
