"""The detection table: what each sanitizer config said of each planted bug and each correct kernel."""

from collections.abc import Iterator

from ..outcomes import ANSWERS
from ..study import Study
from ..wording import REFEREE_NOTE, config_labels, counted, place_labels, slugs
from .captions import caption
from .figure import Figure
from .grid import grid
from .style import INK

_STATES = {
    "caught": (ANSWERS["caught"], "✓", "#004488", "white"),
    "twin_flagged": (ANSWERS["twin_flagged"], "=", "#6699CC", INK),
    "twin_not_run": (ANSWERS["twin_not_run"], "~", "#EEEEEE", INK),
    "missed": (ANSWERS["missed"], "✗", "#EE99AA", INK),
    "false_alarm": (ANSWERS["false_alarm"], "!", "#994455", "white"),
    "passed": (ANSWERS["passed"], "○", "#DDE8F3", INK),
    "inconclusive": ("inconclusive", "?", "#EECC66", INK),
    "tool_error": ("tool error", "E", "#997700", "white"),
    "not_run": ("not run", "-", "#EEEEEE", INK),
}


def figures(study: Study) -> Iterator[Figure]:
    cases = study.judged.sort_values(["bug", "position"], ascending=[False, True], kind="stable")
    places = slugs(place_labels(cases.sort_values("position")).unique())
    for place, slug in places.items():
        part = cases[place_labels(cases) == place]
        groups = part.bug.map({True: "Planted bugs", False: "Correct kernels"})
        yield Figure(
            "detection" + f"-{slug}" * (len(places) > 1),
            f"What each config catches: {place}",
            caption(
                study,
                part,
                f"What each config said of {counted(part.case[part.bug].nunique(), 'planted bug')} and "
                f"{counted(part.case[~part.bug].nunique(), 'correct kernel')}. The right answers are “caught” and "
                "“rightly clean”. A bug is missed only where the tool said that it was clean. A config that fails its "
                "self-test on a known bug may still catch others, but its silence is inconclusive.",
                REFEREE_NOTE if part.is_referee.any() else "",
            ),
            part[["machine", "suite", "config", "start", "case", "planted", "answer", "varies"]],
            grid(part.assign(group=groups, column=config_labels(part, timed=False), state=part.answer), _STATES),
        )
