"""The embedded broker: kombu's SQLAlchemy transport on a SQLite file, tuned for a machine that stays up."""

from typing import Any

from django.conf import settings
from filelock import FileLock
from kombu.transport import sqlalchemy


class Channel(sqlalchemy.Channel):
    def _new_queue(self, queue: str, **kwargs: Any) -> None:
        # kombu creates its tables and queues by looking first, which two processes can do at once.
        with FileLock(settings.DATA_DIR / "broker.lock"):
            super()._new_queue(queue, **kwargs)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        message = super()._get(queue)
        # kombu only hides a delivered message, so the file would grow for ever.
        self.session.query(self.message_cls).filter_by(visible=False).delete()
        self.session.commit()
        return message


class Transport(sqlalchemy.Transport):
    Channel = Channel
    polling_interval = 0.1
