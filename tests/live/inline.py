"""The service's real parts with no thread of their own: a test decides when each takes its turn."""

from fastapi.testclient import TestClient

from streamhawkes.engine.engine import Engine
from streamhawkes.events import Fields
from streamhawkes.service.http.api import create_app
from streamhawkes.service.runtime.ingest import Ingest
from streamhawkes.service.runtime.journal import Journal
from streamhawkes.service.runtime.parts import Plan, Service
from streamhawkes.service.runtime.state import StateFolder
from streamhawkes_connectors.reading import Reader


class Inline:
    def __init__(self, stack, path, source=None, clock="event", fields=None, reader=None, alerts=(), **plan):
        changes = plan.pop("changes", {})
        folder = stack.enter_context(StateFolder(path))
        saved = folder.load() or {}
        self.engine = Engine.from_state(saved["engine"], **changes) if saved else Engine()
        reader = reader if source else Reader(fields or Fields())
        ingest = Ingest(self.engine, source or Journal(path / "journal"), saved.get("sources", {}), clock, reader)
        self.service = Service(ingest, Plan(folder=folder, alerts={str(sink): sink for sink in alerts}, **plan))
        self.client = stack.enter_context(TestClient(create_app(self.service, plan.get("token")), "http://localhost"))
        ingest.find_start()

    def tick(self):
        while self.service.ingest.step() == 0:
            pass
        self.service.alerts.check(self.service.predictor.predict())

    def deliver(self):
        """Give each target its turn, however lately it failed."""
        for target, outlet in self.service.outlets.items():
            outlet.retry_at = 0
            self.service.alerts.deliver(target)

    def post(self, records):
        answer = self.client.post("/v1/events", json=records)
        assert answer.status_code == 200, answer.text
        self.tick()

    def get(self, path):
        answer = self.client.get(path)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def keys(self, query=""):
        return [row["key"] for row in self.get(f"/v1/trending?by=forecast&{query}")["rows"]]
