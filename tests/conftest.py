import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `dcfsim` in an empty folder. Gives its exit code, standard output and standard error."""
    from dcfsim.cli.main import main

    def call(*words):
        monkeypatch.setattr("sys.argv", ["dcfsim", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code or 0, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return call
