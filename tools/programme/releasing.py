"""`alpha artifact` and `alpha github-release`, which pack, verify and publish a build."""

from pathlib import Path
from tempfile import TemporaryDirectory

from skfiy.health.smoke_artifacts import RELEASE_FILE, ReleaseEvidence
from skfiy.host.storage import write_json
from skfiy.model.errors import BadInput, Fault, Refused
from tools.programme import identity
from tools.programme.archive import contents_checksum, pack
from tools.programme.github import GitHub, Release
from tools.programme.model import SMOKES, Alpha, Manifest, Versioned
from tools.programme.pages import Page, render
from tools.programme.programs import run
from tools.programme.smokes import smoke_path, summarize_smoke
from tools.programme.store import ALPHA, CHECKSUMS, MANIFEST, checksum, read_manifest, read_text

CHECKOUT_FIX = "Run this in a git checkout of skfiy."
REPACK_FIX = "Run `scripts/build`, `dist/skfiy smoke all` and `scripts/alpha artifact` again."


class ReleaseResult(Versioned, kw_only=True):
    release: ReleaseEvidence
    recorded_in: str | None


def artifact(dist: Path, require_passed: bool) -> Page:
    if not (dist / "skfiy").is_file():
        raise BadInput("missing_file", f"There is no {dist / 'skfiy'}.", "Run `scripts/build`.")
    platform = identity.this_platform()
    install = identity.identify(dist, platform.startswith("darwin")).install
    commit, tag = install.commit, f"alpha-{install.commit[:12]}"
    present = [name for name in SMOKES if smoke_path(Path(), name, commit).exists()]
    smokes = [summarize_smoke(Path(), name, commit) for name in present]
    passed = [each.name for each in smokes if each.result == "passed"]
    if require_passed and (lacking := [name for name in SMOKES if name not in passed]):
        message = f"These smokes have not passed at {commit[:12]}: {', '.join(lacking)}."
        raise Refused("smokes_not_passed", message, "Run `dist/skfiy smoke all`, and see why.")
    ALPHA.mkdir(exist_ok=True)
    archive = ALPHA / f"skfiy-{tag}-{platform}.tar.gz"
    pack(dist, archive)
    manifest = Manifest(
        alpha=Alpha(tag=tag, commit=commit, platform=platform, archive_sha256=checksum(archive)),
        version=install.version,
        archive=archive.name,
        contents_sha256=contents_checksum(dist),
        smokes=smokes,
        missing_smokes=[name for name in SMOKES if name not in present],
    )
    write_json(ALPHA / MANIFEST, manifest)
    lines = (f"{checksum(ALPHA / name)}  {name}\n" for name in (archive.name, MANIFEST))
    (ALPHA / CHECKSUMS).write_text("".join(lines))
    return Page(ALPHA / "manifest", render("manifest", manifest=manifest), manifest)


def github_release(github: GitHub, require_current_head: bool) -> Page:
    manifest = read_manifest(ALPHA / MANIFEST)
    alpha, checksums = manifest.alpha, verified_checksums(ALPHA, manifest, REPACK_FIX)
    _check_smokes(manifest)
    if require_current_head and not is_at_head(alpha.commit):
        raise Refused("not_at_head", f"{alpha.tag} was not built from HEAD.", REPACK_FIX)
    notes = render("manifest", manifest=manifest)
    release = ReleaseEvidence(tag=alpha.tag, commit=alpha.commit, checksums=checksums)
    # An existing release is only recorded, so that an interrupted command can be repeated.
    if not (published := github.release(alpha.tag)):
        create = ("release", "create", alpha.tag, *checksums, "--target", alpha.commit)
        options = ("--prerelease", "--title", f"skfiy {alpha.tag}", "--notes-file", "-")
        github.change(*create, *options, body=notes, cwd=ALPHA)
        published = github.release(alpha.tag) if github.execute else None
    if published:
        _check_published(github, published, release)
        release.url = published.url
        release.published_at = published.published_at.timestamp() if published.published_at else 0
    if github.execute:
        if not published:
            raise Fault("release_missing", f"GitHub does not show {alpha.tag}.", "Try again.")
        Path(RELEASE_FILE).parent.mkdir(parents=True, exist_ok=True)
        write_json(Path(RELEASE_FILE), release, lambda draft: draft.chmod(0o644))
    recorded_in = RELEASE_FILE if github.execute else None
    return Page(ALPHA / "release", notes, ReleaseResult(release=release, recorded_in=recorded_in))


def verified_checksums(folder: Path, manifest: Manifest, fix: str) -> dict[str, str]:
    """Check a release's files against SHA256SUMS and the manifest, and return their checksums."""
    found = {name: checksum(folder / name) for name in (manifest.archive, MANIFEST)}
    listed = [line.split() for line in read_text(folder / CHECKSUMS).splitlines()]
    for name, digest in found.items():
        if [digest, name] not in listed:
            raise Refused("checksum_mismatch", f"{name} does not match {CHECKSUMS}.", fix)
    if found[manifest.archive] != manifest.alpha.archive_sha256:
        raise Refused("checksum_mismatch", f"{manifest.archive} does not match the manifest.", fix)
    return found | {CHECKSUMS: checksum(folder / CHECKSUMS)}


def is_at_head(commit: str) -> bool:
    """Return whether HEAD is this commit, or differs from it only in the release record."""
    if run("git", "rev-parse", "HEAD", fix=CHECKOUT_FIX).stdout.strip() == commit:
        return True
    changed = run("git", "diff", "--name-only", commit, "HEAD", "--", fix=CHECKOUT_FIX, check=False)
    return changed.stdout.splitlines() == [RELEASE_FILE]


def _check_smokes(manifest: Manifest) -> None:
    if not any(each.result == "passed" for each in manifest.smokes):
        raise Refused("smokes_not_passed", "The manifest lists no smoke that passed.", REPACK_FIX)
    for smoke in manifest.smokes:
        path = smoke_path(Path(), smoke.name, smoke.commit)
        if smoke.result == "failed":
            raise Refused("smokes_not_passed", f"The smoke {smoke.name} failed.", REPACK_FIX)
        if not path.is_file() or checksum(path) != smoke.sha256:
            message = f"{path} has changed since the manifest was written."
            raise Refused("smoke_changed", message, "Run `scripts/alpha artifact` again.")


def _check_published(github: GitHub, published: Release, release: ReleaseEvidence) -> None:
    sizes = {name: (ALPHA / name).stat().st_size for name in release.checksums}
    is_same = (
        not published.is_draft
        and published.target_commitish == release.commit
        and sizes.items() <= {each.name: each.size for each in published.assets}.items()
    )
    if is_same:
        with TemporaryDirectory() as folder:
            github.download(release.tag, Path(folder), CHECKSUMS)
            is_same = checksum(Path(folder, CHECKSUMS)) == release.checksums[CHECKSUMS]
    if not is_same:
        message = f"{published.url} is a draft, or has other files or another commit than these."
        raise Refused("release_differs", message, "Delete it and its tag, or publish a new commit.")
