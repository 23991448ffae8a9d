"""Tasks: what degrades the audio, and what a model is then scored on. One file each."""

from study.tasks.declipping import Declipping
from study.tasks.denoising import Denoising
from study.tasks.dereverberation import Dereverberation
from study.tasks.separation import Separation
from study.tasks.task import Task

TASKS: dict[str, type[Task]] = {
    "denoising": Denoising,
    "dereverberation": Dereverberation,
    "declipping": Declipping,
    "separation": Separation,
}
