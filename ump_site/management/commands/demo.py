from django.core.management.base import CommandError
from django.db import transaction

from calibration.models import MarketingModel, Role, User
from ump_site.accounts.services import SignIn, issue_sign_in
from ump_site.management.commands import serve


class Command(serve.Command):
    help = "Like serve, with a simulated brand and a sign-in for each role. The default store is ./ump-demo."

    @transaction.atomic  # an interrupted first run leaves no half-made demo
    def prepare(self) -> list[SignIn]:
        from reviews.demo import queue_fit, seed

        names = {role: f"demo-{role}" for role in Role.values}
        is_new = not User.objects.filter(username__in=names.values()).exists()
        if is_new and MarketingModel.objects.exists():
            message = "This store holds real work, and the demo's history could never be taken out of it again."
            raise CommandError(f"{message} Use `ump serve`, or another UMP_DATA_DIR.", returncode=2)
        sign_ins = [issue_sign_in(name, role, administrator=role == Role.LEAD) for role, name in names.items()]
        if not MarketingModel.objects.exists():
            self.stderr.write("Simulating a brand and running its calibration cycles…", str)
            users = {sign_in.user.role: sign_in.user for sign_in in sign_ins}
            seed(users)
            queue_fit(users[Role.ANALYST])
        return sign_ins
