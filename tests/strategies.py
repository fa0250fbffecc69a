"""Hypothesis strategies for scenarios that are valid, small, and use every table."""

from hypothesis import strategies as st

STEP_S = 0.002
STEPS = 12
RATES = {
    "802.11b": {"rate_mbps": [5.5, 11]},
    "802.11a": {"rate_mbps": [6, 24, 54]},
    "802.11g": {"rate_mbps": [9, 48]},
    "802.11n": {"mcs": [1, 7]},
    "802.11ac": {"mcs": [2, 8]},
    "802.11ax": {"mcs": [3, 11]},
}
CATEGORIES = ["best_effort", "background", "video", "voice"]
RATE_CONTROLS = ["minstrel", "thompson", "arf", "ideal", "sensitivity"]
counts = st.integers(0, 6)
loads = st.sampled_from(["saturated", 0, 0.5, 4, 40])


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


@st.composite
def edca(draw, standard):
    """Keys for [mac], and an [edca] table or None for plain DCF."""
    if standard == "802.11b" or draw(st.booleans()):
        return {"qos": False}, None
    mac = {"qos": True} | draw(some(nav=st.just("txop")))
    if "mcs" in RATES[standard]:
        sizes = st.sampled_from([0, 4000, 65535])
        mac |= draw(
            some(
                max_amsdu_bytes=st.just(3839),
                max_ampdu_bytes=sizes,
                block_ack_window=st.sampled_from([1, 3, 64]),
            )
        )
    access = some(aifsn=st.integers(2, 7), txop_us=st.sampled_from([0, 320, 2080]))
    return mac, draw(some(**dict.fromkeys(CATEGORIES, access)))


@st.composite
def groups(draw, standard, still, qos):
    ((key, values),) = RATES[standard].items()
    group = draw(
        some(
            payload_bytes=st.sampled_from([1, 200, 1500]),
            frame_error_rate=st.sampled_from([0, 0.3, 1]),
            queue_packets=st.integers(1, 4),
            **{key: st.sampled_from(values)},
        )
    )
    group |= {"load_mbps": draw(loads), "downlink_mbps": draw(st.just(0) | loads)}
    if group.get("payload_bytes") == 1:
        group |= {key: 0.02 for key in ("load_mbps", "downlink_mbps") if group[key] not in (0, "saturated")}
    if group["load_mbps"] != "saturated":
        on_off = {"traffic": "on-off", "on_s": 0.002, "off_s": 0.003}
        group |= draw(st.sampled_from([{}, {"traffic": "constant"}, on_off]))
    if {group["load_mbps"], group["downlink_mbps"]} <= {0, "saturated"} and "traffic" not in group:
        group |= draw(
            st.sampled_from([{}, {"transport": "tcp", "rtt_ms": 0}, {"transport": "tcp", "rtt_ms": 1}])
        )
    if qos:
        categories = draw(st.lists(st.sampled_from(CATEGORIES), min_size=1, max_size=2, unique=True))
        group["flows"] = [{"access_category": category} for category in categories]
    kind = "count" if still else draw(st.sampled_from(["count", "churn", "schedule"]))
    if kind == "churn":
        return group | {
            "churn": {"counts": draw(st.lists(counts, min_size=1, max_size=3)), "probability": 0.7}
        }
    if kind == "schedule":
        return group | {"schedule": [{"at_s": 3 * n * STEP_S, "count": draw(counts)} for n in range(4)]}
    return group | {"count": draw(counts)}


@st.composite
def scenarios(draw, still=False, hidden=True):
    standard = draw(st.sampled_from(list(RATES)))
    cw_min = draw(st.sampled_from([0, 1, 3, 10, 15, 63]))
    mac = {"cw_min": cw_min, "cw_max": draw(st.sampled_from([cw_min, 1023]))}
    mac |= draw(some(rts=st.booleans(), retry_limit=st.integers(1, 7), on_window_change=st.just("keep")))
    mac |= draw(some(block_ack_request=st.just(False), lifetime_ms=st.sampled_from([0, 0.7, 4])))
    qos_keys, edca_table = draw(edca(standard))
    scenario = {
        "seed": draw(st.integers(0, 1000)),
        "duration_s": STEPS * STEP_S,
        "step_s": STEP_S,
        "warmup_s": 0,
        "phy": {"standard": standard},
        "mac": mac | qos_keys,
        "stations": draw(st.lists(groups(standard, still, qos_keys["qos"]), min_size=1, max_size=3)),
    }
    used = {flow["access_category"] for group in scenario["stations"] for flow in group.get("flows", ())}
    if edca_table:
        scenario["edca"] = {category: table for category, table in edca_table.items() if category in used}
    if used and "best_effort" not in used:
        del scenario["mac"]["cw_min"], scenario["mac"]["cw_max"]
    if any(group["downlink_mbps"] for group in scenario["stations"]):
        scenario["access_point"] = draw(some(scheduler=st.sampled_from(["oldest-first", "airtime"])))
    if qos_keys["qos"] and (edca_table or draw(st.booleans())):
        scenario["access_point"] = scenario.get("access_point", {}) | {"edca": "stations"}
    if draw(st.booleans()):
        moves = [
            {"movement": "redraw", "redraw_probability": 0.8},
            {"movement": "waypoint", "speed_m_s": 900},
        ]
        scenario["area"] = {"radius_m": 28} | draw(st.sampled_from([{}] if still else [{}, *moves]))
        scenario["radio"] = {"shadowing_db": draw(st.sampled_from([0, 4])), "hidden_by_position": False}
    hearing = draw(st.sampled_from(["all", "groups", "position"] if hidden else ["all"]))
    if hearing == "groups":
        scenario["stations"][-1]["hidden_from"] = ["group1"]
    elif hearing == "position" and "area" in scenario:
        scenario["radio"]["hidden_by_position"] = True
    elif hidden:
        scenario["mac"]["after_collision"] = draw(st.sampled_from(["ack-timeout", "difs", "eifs"]))
    if hidden and scenario.get("radio", {}).get("hidden_by_position", True):
        scenario["mac"] |= draw(some(rate_control=st.sampled_from(RATE_CONTROLS)))
        if "after_collision" not in scenario["mac"] and draw(st.booleans()):
            scenario["radio"] = scenario.get("radio", {}) | {"fading": "rayleigh"}
    return scenario
