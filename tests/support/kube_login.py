"""A restricted user of a test's API server: a service account, with a Role in one namespace."""

import json

from tests.support.waiting import wait_for


def rule(resources, verbs, group=""):
    """One rule of a Role: `rule("pods pods/log", "get list")`."""
    return {"apiGroups": [group], "resources": resources.split(), "verbs": verbs.split()}


class Login:
    def __init__(self, namespace, name, rules):
        self._namespace, self._api, self.name = namespace, namespace.api, name
        self.user = f"system:serviceaccount:{namespace.name}:{name}"
        namespace.create("serviceaccounts", name)
        namespace.create("roles", name, rules=rules)
        namespace.create(
            "rolebindings",
            name,
            roleRef={"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
            subjects=[{"kind": "ServiceAccount", "name": name, "namespace": namespace.name}],
        )
        if rules:
            wait_for(lambda: self._is_granted(rules[0]), "the Role to apply")
        self._tokens = 0
        self.renew()

    def renew(self):
        """Put a new token into `self.kubeconfig`."""
        self._tokens += 1
        self._secret = f"{self.name}-token-{self._tokens}"
        self._namespace.create("secrets", self._secret)
        bound = {"apiVersion": "v1", "kind": "Secret", "name": self._secret}
        path = self._namespace.path("serviceaccounts", self.name, "token")
        asked = self._api.call("POST", path, {"spec": {"boundObjectRef": bound, "expirationSeconds": 86400}})
        self.token = asked["status"]["token"]
        namespace = self._namespace.name
        self.kubeconfig = self._api.write_kubeconfig(
            f"{namespace}-{self.name}", {"token": self.token}, namespace
        )

    def expire(self):
        """Returns once the token gets 401, which the server's cache delays by up to 10 s."""
        self._namespace.delete("secrets", self._secret)
        with self._api.client(self.token) as client:
            wait_for(lambda: client.get("/api").status_code == 401, "the token to be refused")

    def requests(self):
        """What it has asked so far, by the server's audit log: `watch pods`, `patch deployments/scale`."""
        asked = []
        for event in map(json.loads, self._api.requests()):
            if event["user"]["username"] == self.user:
                target = event.get("objectRef", {})
                resource = "/".join(target[key] for key in ("resource", "subresource") if key in target)
                asked.append(f"{event['verb']} {resource or event['requestURI']}")
        return asked

    def _is_granted(self, rule):
        resource, _, subresource = rule["resources"][0].partition("/")
        attributes = {
            "namespace": self._namespace.name,
            "group": rule["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "verb": rule["verbs"][0],
        }
        review = {"spec": {"user": self.user, "resourceAttributes": attributes}}
        answer = self._api.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)
        return answer["status"]["allowed"]
