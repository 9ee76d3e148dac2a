from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.register_profile("thorough", parent=settings.get_profile("seeded"), max_examples=3_000)
settings.load_profile("seeded")
