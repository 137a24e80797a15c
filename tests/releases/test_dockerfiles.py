import pytest

from ach_hub.base.errors import AchError
from ach_hub.releases.dockerfiles import confined

NO_GPU = "ENV NVIDIA_VISIBLE_DEVICES=void"


def test_each_image_is_named_outright_and_no_step_has_a_gpu():
    text, images = confined(
        """# syntax=docker/dockerfile:1
ARG CUDA="12.4"
ARG BASE=cuda:${CUDA}-${KIND:-devel}
from $BASE as Build
RUN --mount=type=cache,target=/a make \\
    # both
    all
ENV NVIDIA_VISIBLE_DEVICES=all
RUN true
LABEL a=c
VOLUME /big
FROM build
COPY --link --from=0 /a /a
COPY --from=tools:1 --chown=1:1 /b /b""",
        "a=b",
        ["PIP_INDEX_URL", "https_proxy"],
    )
    assert images == ["cuda:12.4-devel", "tools:1"]
    stage = ["LABEL a=b", "ARG PIP_INDEX_URL"]
    assert text.splitlines()[2:] == [
        *("FROM cuda:12.4-devel as Build", *stage, NO_GPU, "RUN make     all"),
        *("ENV NVIDIA_VISIBLE_DEVICES=all", NO_GPU, "RUN true"),
        *("FROM build", *stage, "COPY --from=0 /a /a", "COPY --from=tools:1 --chown=1:1 /b /b"),
    ]


def test_a_stage_that_is_not_finished_is_an_image_as_the_engine_takes_it():
    assert confined("FROM a:1 AS beef\nCOPY --from=beef /a /a", "a=b", [])[1] == ["a:1", "beef"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("ADD https://example.invalid/a /a", "Download with RUN"),
        ("ADD $ADDRESS /a", "Download with RUN"),
        ('ADD ["https://example.invalid/a", "/a"]', "Download with RUN"),
        ("ONBUILD RUN true", "ONBUILD"),
        ("RUN --network=host true", "--network=host"),
        ("RUN <<EOF", "images release"),
        ("COPY --chmod=777 a /a", "--chmod"),
        ('COPY --fr"om"=other /a /a', "doesn't take"),
        ('COPY --from="other" /a /a', "not an image name"),
        ("FROM $UNSET", "not an image name"),
    ],
)
def test_what_the_confined_builder_cannot_do_is_refused_by_line(line, said):
    with pytest.raises(AchError, match=f"Line 3 of the Dockerfile: .*{said}"):
        confined(f"FROM a:1\n\n{line}\n", "a=b", [])
