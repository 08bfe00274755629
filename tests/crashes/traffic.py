"""An analyst and a lead who keep working through the API, whatever happens, and remember what it accepted."""

import itertools
import random
import threading
from collections import defaultdict

import requests

from tests import workload
from tests.stack import loopback_session

MODELS = ("north", "south", "west")
MOST_OPEN_JOBS = 4


class Traffic:
    def __init__(self, stack, tokens, seed):
        self.api = f"{stack.url}/api/v1"
        self.analyst, self.lead = map(loopback_session, tokens)
        self.random = random.Random(seed)
        self.models = list(MODELS)
        self.numbers = defaultdict(itertools.count)
        self.jobs, self.tests, self.decisions = set(), set(), set()
        self.stopping = threading.Event()

    def run(self):
        while not self.stopping.wait(0.02):
            queued = self.call(self.analyst, "GET", "jobs/?status=queued")
            if queued and len(queued["results"]) < MOST_OPEN_JOBS:
                self.random.choices([self.calibrate, self.decide, self.upload_model], [8, 4, 1])[0]()

    def call(self, user, method, path, **arguments):
        """The answer if the request was accepted. One that was refused or cut off promises nothing."""
        try:
            answer = user.request(method, f"{self.api}/{path}", timeout=120, **arguments)
        except requests.RequestException:
            return None
        return answer.json() if answer.ok else None

    def calibrate(self, name=None):
        name = name or self.random.choice(self.models)
        number = next(self.numbers[name])
        file = ("tests.csv", workload.table_of_test(number, z=self.random.choice([0.3, -0.3, 2.6])))
        if self.call(self.analyst, "POST", f"models/{name}/tests/", files={"file": file}):
            self.tests.add((name, f"t{number}"))
        return self.accept(self.call(self.analyst, "POST", f"models/{name}/cycles/", json={}))

    def upload_model(self):
        """A new model, or now and then a refresh of one that has tests inside."""
        name = self.random.choice([f"brand-{next(self.numbers[None])}", self.random.choice(self.models)])
        file = ("model.zip", workload.small_bundle())
        if self.accept(self.call(self.analyst, "POST", "models/", data={"name": name}, files={"file": file})):
            self.models = [*self.models, name][-4:]

    def decide(self):
        queue = self.call(self.lead, "GET", "queue/")
        if queue and queue["results"]:
            item, action = self.random.choice(queue["results"]), self.random.choice(["confirm", "revise", "revert"])
            body = {"reason": "Under faults."} | ({"options": {"procedure": "BY"}} if action == "revise" else {})
            path = f"models/{item['model']}/versions/{item['version']}/{action}/"
            if decision := self.call(self.lead, "POST", path, json=body):
                self.decisions.add((item["model"], item["version"], decision["action"]))
                self.accept(decision["job"])

    def accept(self, job):
        if job:
            self.jobs.add(job["id"])
            return job["id"]
