"""The result of repairing a model."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from evenhand.files import PathLike
from evenhand.model.about import About
from evenhand.model.model import Model
from evenhand.repairs.model.run import ModelRepair
from evenhand.report.repair.model import story
from evenhand.schema.policy import ModelAccount


class RepairedModel(Model):
    """A model with a new table for its decision. Audit it, simulate it or save it as any other.

    Attributes
    ----------
    account : ModelAccount
        The new `rule`, and the cost and risks `before` and `after`. Printing the model puts it into
        words, which a YAML file keeps as its story.
    """

    account: ModelAccount
    original: Path | None
    """The file of the model that was repaired, which saving never overwrites."""

    def __init__(self, model: Model, repair: ModelRepair) -> None:
        decision, question = repair.decision, model.about.question
        if question and question.objectionable:
            arrows, read = question.objectionable, repair.node.parents
            kept = tuple((tail, head) for tail, head in arrows if head != decision or tail in read)
            question = replace(question, objectionable=kept)
        structures = {
            attribute: {
                group: {name: change for name, change in changes.items() if name != decision}
                for group, changes in groups.items()
            }
            for attribute, groups in model.structures.items()
        }
        title = f"{model.about.title or 'A model'}, repaired"
        about = About(title=title, story=story(repair.account), question=question)
        nodes = {**model.mechanisms, decision: repair.node}
        super().__init__(nodes, structures=structures, about=about)
        self.account, self.original = repair.account, model.path

    def save(self, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
        super().save(path, [*inputs, *filter(None, [self.original])])

    def __repr__(self) -> str:
        return story(self.account)
