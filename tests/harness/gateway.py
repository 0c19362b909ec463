"""Enough of the Gateway API for Traefik. These definitions fill in no defaults, so the objects spell all out."""

from objects import definition, resource
from space import install

GROUP = "gateway.networking.k8s.io"
KINDS = {"GatewayClass": "gatewayclasses", "Gateway": "gateways", "HTTPRoute": "httproutes", "GRPCRoute": "grpcroutes",
         "TLSRoute": "tlsroutes", "ReferenceGrant": "referencegrants", "BackendTLSPolicy": "backendtlspolicies"}


def install_gateway_api(plane):
    for kind, plural in KINDS.items():
        body = definition(GROUP, "v1", kind, plural, scope="Cluster" if kind == "GatewayClass" else "Namespaced")
        served, = body["spec"]["versions"]
        served["subresources"] = {"status": {}}
        body["spec"]["versions"].append(served | {"name": "v1beta1", "storage": False})
        install(plane, body)
    plane.call("POST", f"/apis/{GROUP}/v1/gatewayclasses",
               resource(f"{GROUP}/v1", "GatewayClass", "traefik", {"controllerName": "traefik.io/gateway-controller"}))


def gateway(port):
    listener = {"name": "web", "protocol": "HTTP", "port": port, "allowedRoutes": {"namespaces": {"from": "Same"}}}
    return resource(f"{GROUP}/v1", "Gateway", "edge", {"gatewayClassName": "traefik", "listeners": [listener]})


def http_route(host, path="/", service="web", port=8080):
    rule = {"matches": [{"path": {"type": "PathPrefix", "value": path}}],
            "backendRefs": [{"group": "", "kind": "Service", "name": service, "port": port, "weight": 1}]}
    return resource(f"{GROUP}/v1", "HTTPRoute", service, {
        "parentRefs": [{"group": GROUP, "kind": "Gateway", "name": "edge"}], "hostnames": [host], "rules": [rule]})
