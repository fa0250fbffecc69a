import dcfsim


def page(scenario, **overrides):
    return dcfsim.run(dcfsim.load(scenario, {"duration_s": 0.2, **overrides})).page()


def test_the_band_is_explained_where_there_is_one():
    assert "exponential backoff" in page({}).blocks[0].note
    assert not page({"mac": {"cw": 63}}).blocks[0].note


def test_the_legend_stands_at_the_panel_that_it_explains():
    fig = page("uplink-downlink").figure()
    assert [text.get_text() for text in fig.axes[2].get_legend().texts] == [
        "throughput",
        "uplink",
        "downlink",
    ]
    assert not fig.legends


def test_without_stations_there_is_no_empty_table():
    assert "Stations" in [block.title for block in page({"stations": [{"count": 1}]}).blocks]
    assert "Stations" not in [block.title for block in page({"stations": [{"count": 0}]}).blocks]
