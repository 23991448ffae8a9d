"""Which settings and methods belong to which task."""

from typing import Literal

Task = Literal["denoising", "dereverberation", "declipping", "separation"]
ENHANCEMENT = {"iterations", "targets", "clean_share"}
LEVELS = {"snr_x", "snr_y", "snr_y_later", "same_snr_y"}
TEST_SET = ("pairing", "sentences", "level_db", "speaker")  # of separation
SETTINGS = {
    "denoising": ENHANCEMENT | LEVELS | {"n_obs", "n_add", "fast"},
    "dereverberation": ENHANCEMENT | {"rt60_obs", "rt60_add"},
    "declipping": ENHANCEMENT | LEVELS,
    "separation": {*TEST_SET, "nmf", "gamma", "snr_y"},
}


def idle_settings(task: str, plugin: bool) -> set[str]:
    """Those that play no part in a task. A plug-in degradation has levels, as clipping does."""
    return set().union(*SETTINGS.values()) - SETTINGS["declipping" if plugin else task]
