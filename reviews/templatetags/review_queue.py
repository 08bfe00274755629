from django import template

from calibration import selectors
from calibration.display.paging import capped_count
from calibration.models import User

register = template.Library()


@register.simple_tag
def waiting_count(user: User) -> int:
    return capped_count(selectors.review_queue(user))
