"""Saved views of MLflow's table of runs, and the links that open them.

A link cannot choose columns, but it can name a view, which is a tag of the experiment. A view
finds its runs by a tag of theirs, so no filter or link holds a user's text.
"""

import json
import logging
from dataclasses import dataclass
from urllib.parse import urlencode

from mlflow import MlflowClient
from mlflow.entities import Run

from study.console import say
from study.digests import digest_json
from study.errors import BadInput, suggest
from study.tracking.experiment import KIND, now_ms
from study.tracking.names import key_for

SAVED = "mlflow.sharedViewState."
NAME, PAGE, UPDATED = "nytt.name", "nytt.page", "nytt.updated"  # tags of a study's run
WORKFLOW = {"workflowType": "machine_learning"}  # or MLflow opens on its tools for language models
BY_NAME = "tags.`mlflow.runName`"
RUN_NAME = "attributes.`Run Name`"


def member_tag(name: str) -> str:
    """Marks the runs that the latest run of this name has. Its value is their view's `rows`."""
    return f"nytt.view.{digest_json(name)[:8]}"


@dataclass(frozen=True)
class View:
    name: str  # of the study, or the one that its run was given
    rows: str  # trainings or trials
    params: list[str]
    metrics: list[str]  # as keys
    longest_name: int
    order: str = BY_NAME
    ascending: bool = True

    def save(self, client: MlflowClient, experiment: str) -> str:
        """Gives the page that shows it."""
        key = f"nytt-{digest_json(self.name)[:8]}-{self.rows}"
        saved = {"name": f"{self.name}: {self.rows}", "createdAt": now_ms(), "state": self._state()}
        client.set_experiment_tag(experiment, SAVED + key, json.dumps(saved))
        return _page(experiment, viewStateShareKey=key)

    def _state(self) -> str:
        # The names show the axes too, so in a narrow window the first scores matter more.
        keys = [("metrics", key) for key in self.metrics[:3]]
        keys += [("params", key_for(key)) for key in self.params]
        keys += [("metrics", key) for key in self.metrics[3:]]
        columns = {f"{kind}.`{key}`": _width(len(key)) for kind, key in keys}
        widths = {RUN_NAME: min(_width(self.longest_name), 420), **columns}
        return json.dumps(
            {
                "searchFilter": f"tags.`{member_tag(self.name)}` = '{self.rows}'",
                "orderByKey": self.order,
                "orderByAsc": self.ascending,
                "selectedColumns": list(columns),
                "columnOrder": list(widths),
                "columnWidths": widths,
                "runsHiddenMode": "SHOW_ALL",  # or charts show only the first ten
            }
        )


def _width(characters: int) -> int:
    return max(90, 7 * characters + 30)


def link_to(run: Run, text: str) -> str:
    """In Markdown, for another run's description."""
    page = f"#/experiments/{run.info.experiment_id}/runs/{run.info.run_id}"
    return f"[{text}]({page}?{urlencode(WORKFLOW)})"


def _page(experiment: str, **query: str) -> str:
    return f"#/experiments/{experiment}/runs?{urlencode(WORKFLOW | query)}"


def _plain_page(experiment: str) -> str:
    """Up to 0.2.1 no view was saved. Sorted by date, the runs would be hidden in their parent."""
    children = f"tags.`{KIND}` != 'study'"
    return _page(experiment, searchFilter=children, orderByKey=BY_NAME, orderByAsc="true")


def page_of(uri: str, name: str | None) -> str:
    """As `find_page`, or the front page if MLflow does not answer."""
    logging.disable()  # MLflow's logs and errors can show a server's password
    try:
        return find_page(MlflowClient(uri), name)
    except BadInput:
        raise
    except Exception as error:
        say(f"The study's page could not be looked up ({type(error).__name__}).")
        return ""
    finally:
        logging.disable(logging.NOTSET)


def find_page(client: MlflowClient, name: str | None) -> str:
    """Of the run with this name, or the latest run of this study, or the latest of all."""
    studies = {each.experiment_id: each.name for each in client.search_experiments()}
    runs = list(client.search_runs(list(studies), f"tags.`{KIND}` = 'study'")) if studies else []
    runs.sort(key=lambda run: int(run.data.tags.get(UPDATED, run.info.start_time)), reverse=True)
    known: list[str] = []
    for run in runs:
        known += [_given_name(run), studies[run.info.experiment_id]]
        if name is None or name in known:
            return str(run.data.tags.get(PAGE) or _plain_page(run.info.experiment_id))
    if name is None:
        return ""
    hint = suggest(name, dict.fromkeys(known)) if known else ""
    raise BadInput(f"no study or run '{name}' in MLflow. {hint}")


def _given_name(run: Run) -> str:
    return str(run.data.tags.get(NAME) or run.info.run_name.partition(" (")[0])
