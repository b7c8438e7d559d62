"""Every benchmark, one after another. `python -m benchmarks.NAME` runs one."""

from importlib import import_module

if __name__ == "__main__":
    for name in ("engine", "reading", "density", "startup", "service", "service_load", "sweep"):
        print(f"\n## {name}", flush=True)
        import_module(f"benchmarks.{name}").main()
