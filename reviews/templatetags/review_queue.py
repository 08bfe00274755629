from django import template

register = template.Library()


@register.simple_tag
def waiting_count(user: object) -> int:
    return 0
