# The Service that a path on the first host reaches, by the documented rules of each kind of controller.
# The input is a list of Kubernetes objects.

def ingresses: [.items[] | select(.kind == "Ingress")];
def paths: .spec.rules[0].http.paths[] | {type: .pathType, path, service: .backend.service.name};
def stem: .path | rtrimstr("/");
def is_below($path): stem as $stem | $path + "/" | startswith($stem + "/");

# The longest match wins, and then an exact one. Like ingress-nginx, it takes ImplementationSpecific for Prefix.
def ingress($path):
  [ingresses[] | paths | select(if .type == "Exact" then .path == $path else is_below($path) end)]
  | max_by([(stem | length), .type == "Exact"]).service;

# A group is one load balancer, whose first matching rule wins. Its Ingresses go by their order. Within each
# come exact paths, then prefixes from the longest, and then the rest.
def aws($path):
  def annotation($name): .metadata.annotations["alb.ingress.kubernetes.io/group.\($name)"];
  ingresses
  | if map(annotation("name") // .metadata.name) | unique | length > 1 then "one of two load balancers" else
      sort_by([(annotation("order") // "0" | tonumber), .metadata.name])
      | map([paths] | sort_by([{Exact: 0, Prefix: 1}[.type] // 2, -(.path | length)])[])
      | first(.[] | select(if .type == "Prefix" then is_below($path) else .path == $path end)).service
    end;

# A prefix becomes two patterns. The longest pattern wins, and of equal ones the last.
def google($path):
  ingresses
  | if length > 1 then "one of two load balancers" else
      [.[] | paths | if .type == "Prefix" then .path = (stem, stem + "/*") else . end
        | select(.path == $path or (.path | endswith("*") and (rtrimstr("*") as $start | $path | startswith($start))))]
      | to_entries | max_by([.value.path == $path, (.value.path | length), .key]).value.service
    end;

# An exact match wins, and then the longest prefix.
def http_route($path):
  [first(.items[] | select(.kind == "HTTPRoute")).spec.rules[] | .backendRefs[0].name as $service
    | .matches[].path | {type, path: .value, $service}
    | select(if .type == "Exact" then .path == $path else is_below($path) end)]
  | max_by([.type == "Exact", (.path | length)]).service;
