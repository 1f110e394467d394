"""The commands, under one name."""

import click

from comoment.cli import analyses, summarize
from comoment.cli.flags import command
from comoment.cli.progress import progress_bar


class _CommandsInOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "comoment",
    cls=_CommandsInOrder,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="comoment", message="comoment %(version)s", help="Print the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Linear regression and canonical correlation analysis, from one pass over data or from a printed table.

    \b
    Examples:
      comoment regress cars.csv -y mpg -x wt,hp
      comoment cca scores.parquet -x 'roi_*' -y reading,maths
      comoment regress --stats table.txt --n 301 -y rating
      comoment describe 'sales/*.csv'
    """
    context.with_resource(progress_bar())


for _function in (analyses.regress, analyses.cca, analyses.describe, summarize.summarize):
    app.add_command(command(_function))
