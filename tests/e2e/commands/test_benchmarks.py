"""The benchmarks are too slow to run here, so a renamed function would break them unseen."""

from tests.support.site import ROOT, Site


def test_every_benchmark_finds_what_it_imports(tmp_path):
    names = sorted(file.stem for file in (ROOT / "benchmarks").glob("[a-z]*.py"))
    names.remove("api_fuzzing_hooks")  # It loads only in the folder that `api_fuzzing` prepares.

    printed = Site(tmp_path / "home").python(f"""
        from importlib import import_module

        for name in {names}:
            import_module(f"benchmarks.{{name}}")
            print(name)
    """)

    assert printed.split() == names
