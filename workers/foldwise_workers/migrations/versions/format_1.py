"""The first stored format."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    required = {
        sa.Text: "owner kind lane status",
        sa.Double: "progress created_at",
        sa.Integer: "attempts callback_attempts",
        sa.Boolean: "inline input_purged",
    }
    optional = {
        sa.Text: "parent_id worker idempotency_key fingerprint callback_url",
        sa.Double: "leased_until started_at finished_at callback_due",
    }
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, kind, nullable=False) for kind in required for name in required[kind].split()),
        *(sa.Column(name, kind) for kind in optional for name in optional[kind].split()),
        # The long values come last, where SQLite need not read past them.
        *(sa.Column(name, sa.LargeBinary, nullable=False) for name in ("given", "options", "tags", "inputs")),
        *(sa.Column(name, sa.LargeBinary) for name in ("error", "summary", "result")),
    )
    op.create_index("jobs_by_owner", "jobs", ["owner", "created_at", "id"])
    op.create_index("jobs_by_status", "jobs", ["status", "created_at"])
    op.create_index("jobs_by_key", "jobs", ["owner", "idempotency_key"], unique=True)
    op.create_index("jobs_by_callback", "jobs", ["callback_due"])
    op.create_table(
        "blobs",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "tags",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
    )
    op.create_index("tags_by_digest", "tags", ["digest"])
    op.create_table("trash", sa.Column("key", sa.Text, primary_key=True), sa.Column("due", sa.Double, nullable=False))
    op.create_table(
        "totals",
        sa.Column("kind", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, primary_key=True),
        sa.Column("at_most", sa.Double, primary_key=True),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
    )
