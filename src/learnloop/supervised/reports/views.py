"""A named model's views as sections of its report."""

from collections.abc import Sequence

from learnloop.report.sections import Axis, Block, Branch, Curve, Diagram, Listing, Plot, Section, Surface
from learnloop.supervised.readable import views
from learnloop.supervised.readable.views import TreeView, View

_MOST_DRAWN_SPLITS = 15
_MOST_VIEWS = 40


def inside_section(shown: Sequence[View]) -> Section:
    """Return the section for `model.views`. Where there are none, it has no blocks and is left out."""
    others = [view for view in shown if not isinstance(view, views.TrialsView)]
    others.sort(key=lambda view: not isinstance(view, views.BoundaryView))
    blocks = [block for view in others[:_MOST_VIEWS] for block in _blocks(view)]
    if len(others) > _MOST_VIEWS:
        blocks.append(f"`learnloop show MODEL` prints the other {len(others) - _MOST_VIEWS:,} parts.")
    return Section("Inside the model", blocks)


def trial_blocks(shown: Sequence[View]) -> list[Block]:
    """Return the table of families and settings, if several were compared."""
    return [block for view in shown if isinstance(view, views.TrialsView) for block in _blocks(view)]


def _blocks(view: View) -> list[Block]:
    match view:
        case views.TrialsView():
            caption = "The best row flatters itself a little. The model's own scores allow for having chosen it."
            return [_listing(view.table(), view.title, caption)]
        case views.PartsView():
            return [str(view)]
        case views.FormulaView():
            rows = [[term, f"{weight:.6g}"] for term, weight in {"(constant)": view.bias, **view.weights}.items()]
            caption = " ".join(["The sum of each term, in the table's own units, times its weight.", *view.notes])
            return [Listing(["term", "weight"], rows, view.subject, caption)]
        case views.TreeView():
            caption = f"Only the first {_MOST_DRAWN_SPLITS} splits are drawn." * (
                len(view.answers) > 2 * _MOST_DRAWN_SPLITS + 1
            )
            return [Diagram(view.title, _branch(view, 0, ""), caption), Listing(["if", "then"], view.rules, "Rules")]
        case views.NeighboursView():
            caption = "Distances are between standard scores. `model.neighbours(rows)` lists them for any rows."
            return [_listing(view.table(), view.title, caption)]
        case views.NetworkView():
            curves = [
                Curve(view.steps, view.training_losses, "training rows", "marked line"),
                Curve(view.steps, view.held_out_losses, "held-out rows", "marked line"),
            ]
            return [_listing(view.table(), "Layers"), Plot("Loss curve", Axis("step"), Axis(view.loss_name), curves)]
        case views.BoundaryView():
            surface = Surface(view.x, view.y, view.values, view.classes, "" if view.classes else "prediction")
            return [Plot(view.title, Axis(view.columns[0]), Axis(view.columns[1]), surface=surface)]


def _listing(table: list[list[str]], title: str, caption: str = "") -> Listing:
    return Listing(table[0], table[1:], title, caption)


def _branch(tree: TreeView, node: int, edge: str) -> Branch:
    yes, no = tree.children[node]
    if yes < 0:
        return Branch(tree.answers[node], tree.details[node], edge)
    # Nodes are numbered as they were grown, best split first.
    if min(yes, no) > 2 * _MOST_DRAWN_SPLITS:
        return Branch("more splits", tree.details[node], edge)
    return Branch(f"{tree.conditions[yes]}?", "", edge, [_branch(tree, yes, "yes"), _branch(tree, no, "no")])
