"""A fake of the read-only part of the Prove2Me API, as its documentation describes it, and a small mission to serve."""

import re
import threading
import uuid

API_KEY = "p2m_only_for_tests"
DEFAULT_MATHLIB_COMMIT = "0df444a360eaa60ab8c11dca51a86af692955474"
OLDER_MATHLIB_COMMIT = "c5ea00351c28e24afc9f0f84379aa41082b1188f"
SUPPORTED_VERSIONS = [
    {"mathlib_rev": DEFAULT_MATHLIB_COMMIT, "toolchain": "leanprover/lean4:v4.33.1", "is_default": True},
    {"mathlib_rev": OLDER_MATHLIB_COMMIT, "toolchain": "leanprover/lean4:v4.30.0", "is_default": False},
]
PAGE_SIZES = {"missions": (20, 100), "milestones": (20, 100)}  # default and maximum; other endpoints have (50, 200)


def make_id(*words):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, " ".join(words)))


def format_imports(imports):
    return "".join(f"import {module}\n" for module in imports)


def split_words(text):
    return re.findall(r"[^\s._-]+", text.lower())


class FakeProve2MeApi:
    """A request handler for a loopback server."""

    def __init__(self):
        self.theorems, self.definitions, self.missions = [], [], []
        self.milestones, self.submissions, self.decompositions_by_theorem_id = {}, {}, {}
        self.tokens, self.token_exchange_count = set(), 0
        self.max_page_size = 200
        self.search_returns_nothing = False
        self._lock = threading.Lock()

    def add_definition(self, name, *imports, mathlib_commit=DEFAULT_MATHLIB_COMMIT, deprecated=False):
        row = {"definition_id": make_id(name, mathlib_commit), "definition_name": name, "definition_title": name}
        row["definition"] = f'{format_imports(imports)}def {name} := "{mathlib_commit[:7]}"'
        self.definitions.append(
            row | {"mathlib_rev": mathlib_commit, "deprecated_at": "2026-01-01" if deprecated else None}
        )

    def add_theorem(self, name, *imports, mathlib_commit=DEFAULT_MATHLIB_COMMIT, deprecated=False, status="Open"):
        row = {
            "theorem_id": make_id(name, mathlib_commit),
            "theorem_name": name,
            "theorem_title": name,
            "status": status,
        }
        row |= {"preamble": format_imports(imports), "formal_statement": f"theorem {name} : True := by sorry"}
        self.theorems.append(
            row | {"mathlib_rev": mathlib_commit, "deprecated_at": "2026-01-01" if deprecated else None}
        )
        return row

    def add_mission(self, name, goal, milestones=()):
        summary = {key: goal[key] for key in ("theorem_id", "theorem_name", "theorem_title", "formal_statement")}
        row = {"id": make_id(name), "name": name, "description": "## Setting\n\nNumbers.", "main_theorem": summary}
        self.missions.append(row)
        self.milestones[row["id"]] = [
            {"id": make_id(name, str(order)), "title": f"Lemma {order}", "sort_order": order}
            | {"milestone_description": f"Step {order} holds."}
            | {
                "theorem": linked_theorem
                and {"id": linked_theorem["theorem_id"], "theorem_name": linked_theorem["theorem_name"]}
            }
            for order, linked_theorem in enumerate(milestones)
        ]

    def add_submission(self, theorem, content, status="ACCEPTED"):
        submissions = self.submissions.setdefault(theorem["theorem_id"], [])
        accepted_at = f"2026-03-{len(submissions) + 1:02}" if status == "ACCEPTED" else None
        submissions.insert(
            0, {"id": make_id(content), "status": status, "accepted_at": accepted_at, "content": content}
        )

    def __call__(self, request):
        path = request.path.removeprefix("/api/v1")
        if (request.method, path) == ("POST", "/agent/refresh"):
            if f'"{API_KEY}"' not in request.body.decode():
                return 401, {"error": "Invalid API key"}
            with self._lock:
                self.token_exchange_count += 1
                self.tokens.add(token := f"token-{self.token_exchange_count}")
            return 200, {"access_token": token, "expires_at": 2_000_000_000, "version": "0.13.1"}
        if request.method != "GET":
            return 405, {"error": "This client should only read"}
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
            return 401, {"error": "Unauthorized"}
        return self._handle_get(path.split("/")[1:], request.query)

    def _handle_get(self, path, query):
        match path:
            case ["environments"]:
                return 200, {"environments": SUPPORTED_VERSIONS}
            case ["missions"]:
                return self._paginate_rows("missions", self._filter_rows(self.missions, "name", query), query)
            case ["missions", mission, "milestones"] if mission in self.milestones:
                status, page = self._paginate_rows("milestones", self.milestones[mission], query)
                return status, {"pagination": {"total": page.pop("total")}, **page}
            case ["theorems" | "definitions" as endpoint]:
                return self._list_items(endpoint, query)
            case ["theorems" | "definitions" as endpoint, requested_id]:
                if rows := [row for row in getattr(self, endpoint) if row[f"{endpoint[:-1]}_id"] == requested_id]:
                    return 200, rows[0]
            case ["theorems", theorem, "submissions"]:
                rows = [row for row in self.submissions.get(theorem, []) if row["status"] in query["status"].split(",")]
                return self._paginate_rows("submissions", [{**row, "content": None} for row in rows], query)
            case ["theorems", theorem, "decompositions"]:
                return 200, {
                    "decompositions": [
                        {"children": children} for children in self.decompositions_by_theorem_id.get(theorem, [])
                    ]
                }
            case ["submissions", requested_id, "solution"]:
                if rows := [row for rows in self.submissions.values() for row in rows if row["id"] == requested_id]:
                    return 200, {"content": rows[0]["content"]}
        return 404, {"error": "Not found"}

    def _list_items(self, endpoint, query):
        if query.get("status", "Open") not in ("Open", "Proved", "Disproved"):
            return 400, {"error": "Invalid status"}
        field, mathlib_commit = f"{endpoint[:-1]}_name", query.get("env", DEFAULT_MATHLIB_COMMIT)
        rows = [row for row in getattr(self, endpoint) if mathlib_commit in ("all", row["mathlib_rev"])]
        rows = [row for row in rows if not row["deprecated_at"] or query.get("include_deprecated") == "true"]
        if field in query:
            return self._paginate_rows(endpoint, [row for row in rows if row[field] == query[field]], query)
        return self._paginate_rows(endpoint, self._filter_rows(rows, field, query), query)

    def _filter_rows(self, rows, field, query):
        if "q" not in query:
            return rows
        if self.search_returns_nothing or len(split_words(query["q"])) > 8:
            return []
        return [row for row in rows if all(word in row[field].lower() for word in split_words(query["q"]))]

    def _paginate_rows(self, endpoint, rows, query):
        default_size, max_size = PAGE_SIZES.get(endpoint, (50, 200))
        start, size = (
            int(query.get("offset", 0)),
            min(int(query.get("limit", default_size)), max_size, self.max_page_size),
        )
        return 200, {endpoint: rows[start : start + size], "total": len(rows)}


MISSION_NAME = "Euler's sums: 1/n²"
MISSION_URL = "https://prove2.me/missions/Euler's_sums%3A_1%2Fn%C2%B2#comment-1"
MISSION_FILES = {
    "Theorems/Thm_Euler_goal.lean",
    "Theorems/Thm_Euler_first.lean",
    "Theorems/Thm_Euler_second.lean",
    "Theorems/Thm_Old_Tools_tail_bound.lean",
    "Definitions/Def_Top.lean",
    "Definitions/Def_Middle.lean",
    "Definitions/Def_Bottom.lean",
}


def make_fake_api_with_mission(mathlib_commit=DEFAULT_MATHLIB_COMMIT):
    """Return a fake API with a mission whose imports are three levels deep and include deprecated items."""
    fake_api = FakeProve2MeApi()
    other_theorem = fake_api.add_theorem("other")
    for number in range(3):
        fake_api.add_mission(f"Euler's sums: 1/n² ({number})", other_theorem)
    for commit in (OLDER_MATHLIB_COMMIT, DEFAULT_MATHLIB_COMMIT):
        fake_api.add_definition("Top", "Definitions.Def_Middle", mathlib_commit=commit)
        fake_api.add_definition("Middle", "Definitions.Def_Bottom", mathlib_commit=commit, deprecated=True)
        fake_api.add_definition("Bottom", mathlib_commit=commit)
    fake_api.add_theorem("Old.Tools.tail_bound", mathlib_commit=mathlib_commit, deprecated=True)
    goal = fake_api.add_theorem("Euler.goal", "Definitions.Def_Top", mathlib_commit=mathlib_commit)
    first_milestone = fake_api.add_theorem(
        "Euler.first", "Theorems.Thm_Old_Tools_tail_bound", mathlib_commit=mathlib_commit
    )
    fake_api.add_mission(
        MISSION_NAME,
        goal,
        [
            first_milestone,
            None,
            fake_api.add_theorem("Euler.second", "Definitions.Def_Bottom", mathlib_commit=mathlib_commit),
        ],
    )
    return fake_api
