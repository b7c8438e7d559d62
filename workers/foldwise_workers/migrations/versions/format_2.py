"""Indexes by which owners take turns, and no more parsed copies of inputs."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_index("jobs_in_line", "jobs", ["status", "lane", "owner", "created_at"])
    op.create_index("jobs_by_lease", "jobs", ["owner", "lane", "leased_until"])
    op.execute("DELETE FROM blobs WHERE name = 'task'")
    op.execute(
        "INSERT INTO trash (key, due) SELECT id || '.task', 0 FROM jobs "
        "WHERE status IN ('queued', 'running') AND NOT inline ON CONFLICT (key) DO NOTHING"
    )
