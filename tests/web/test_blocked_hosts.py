"""The policy's blocks hold for WebSockets, and follow the file while a run is open."""

from tests.support.site import Site

PAGE = """<button onclick="reach()">Go</button><p id=o></p><script>
  let rounds = 0;
  const open = host => new Promise(end => { new WebSocket(`ws://${host}/socket`).onclose = end; });
  const reach = () => Promise.allSettled(HOSTS.flatMap(to => [open(to), fetch(`//${to}/hit`)]))
    .then(() => o.append(`Round ${++rounds} `));
</script>"""


def test_sockets_and_requests_follow_the_rules_of_the_moment(lone_skfiy, site):
    def reached(rules):
        lines = "".join(f'"{host}" = "{word}"\n' for host, word in rules.items())
        policy.write_text(f"version = 1\n[hosts]\n{lines}")
        far.requests.clear()
        run("act click --name Go")
        assert run(f"check --expect 'text=Round {next(rounds)}' --timeout 20").status == "OBSERVED"
        sockets, requests = ({each.host for each in far.asked(p)} for p in ("/socket", "/hit"))
        assert sockets == requests
        return {host.rpartition(":")[0] for host in sockets}

    policy, rounds = lone_skfiy.home / "policy.toml", iter(range(1, 9))
    names = {"a.localhost", "b.a.localhost", "c.localhost", "a.localhost.", "127.0.0.1"}
    with Site() as far:
        site.pages["/"] = PAGE.replace("HOSTS", str([f"{name}:{far.port}" for name in names]))
        with lone_skfiy.begin(site.url) as run:
            blocks = ("a.localhost", f"127.0.0.1:{far.port}", "[::1]", "c.localhost:443")
            assert reached(dict.fromkeys(blocks, "block")) == {"c.localhost"}
            but = {"127.0.0.1": "allow", "*.a.localhost": "allow"}
            assert reached({"*": "block"} | but) == {"127.0.0.1", "b.a.localhost"}
            assert reached({}) == names
