"""Fetches pinned packages, and reads their controls' labels from their gettext catalogues."""

import gettext
import re
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

CACHE = Path(__file__).with_name(".venv")
# NAME==VERSION is from PyPI, and NAME=VERSION from Debian 12. The batches are in the order of
# their use. "wide" served only to write the word lists, and has no labels.
PACKAGES = {
    "first": """
        django==5.2.20 django-allauth==65.23.4 django-cms==5.1.3 django-filer==3.6.0
        django-oscar==4.2.1 wagtail==8.1.1 weblate==5.14.3
        thunar-data=4.18.4-1 nautilus-data=43.2-1 evolution-common=3.46.4-2+deb12u1
        gnome-disk-utility=43.0-1 virt-manager=1:4.1.0-2 transmission-gtk=3.00-2.1+deb12u1
        rhythmbox-data=3.4.6-2 libgtk-3-common=3.24.38-2~deb12u3 dolphin=4:22.12.3-1
        seahorse=43.0-1 shotwell-common=0.30.17-1
    """,
    "fresh": """
        django-helpdesk==2.6.1 django-machina==1.3.1 django-two-factor-auth==1.18.1
        mezzanine==6.1.1 postorius==1.3.13 wiki==0.13.0
        gnome-system-monitor=42.0-2 epiphany-browser-data=43.1-1 nemo-data=5.6.4-1
        liferea-data=1.14.4-3 gitg=41-2 meld=3.22.0-2 geany-common=1.38-1 pidgin-data=2.14.12-1
        gparted-common=1.3.1-1 synaptic=0.91.3 konsole=4:22.12.3-1+deb12u1 kmail=4:22.12.3-1
        gwenview=4:22.12.3-1 ark=4:22.12.3-1+deb12u1 gnucash-common=1:4.13-1
    """,
    "blind": """
        django-postman==4.6 django-user-sessions==2.0.0 kiwitcms==12.4 pretix==2026.10.1
        akregator=4:22.12.3-1 caja-common=1.26.1-1+deb12u1 claws-mail-i18n=4.1.1-2
        deluge-common=2.0.3-4 file-roller=43.0-1 filezilla-common=3.63.0-1+deb12u3 geary=43.0-1+b1
        gimp-data=2.10.34-1+deb12u10 gnome-control-center-data=1:43.6-2~deb12u1
        gnome-software-common=43.5-1~deb12u2 gthumb-data=3:3.12.2-3 kgpg=4:22.12.3-1
        korganizer=4:22.12.3-1 krusader=2:2.8.0-1 kwalletmanager=4:22.12.3-1
        mate-system-monitor-common=1.26.0-1 partitionmanager=22.12.3-1 xfce4-settings=4.18.2-1
    """,
    "wide": """
        horizon==27.0.0 bleachbit=4.4.2-1 brasero-common=3.12.3-2 cinnamon-l10n=5.6.1-2
        digikam-data=4:7.9.0-1 gajim=1.7.3-2 gedit-common=44.2-1 geeqie-common=1:2.0.1-8
        gnome-builder=43.6-3 gramps=5.1.5-1 k3b-i18n=22.12.3-1 kate5-data=4:22.12.3-1
        kdenlive-data=22.12.3-2+deb12u2 kdevelop-l10n=4:22.12.2-1 kleopatra=4:22.12.3-1
        kmymoney-common=5.1.3-1 konqueror=4:22.12.3-1 libfm-data=1.3.2-1
        libkf5kiocore5=5.103.0-1+deb12u1 mate-panel-common=1.27.0-1 pcmanfm=1.3.2-1
        plasma-desktop-data=4:5.27.5-2 remmina-common=1.4.29+dfsg-1
        sylpheed-i18n=3.8.0~beta1-1+deb12u1 system-config-printer-common=1.5.18-1
    """,
    "sealed-1": """
        django-oauth-toolkit==3.4.1 djangocms-versioning==2.8.0 hyperkitty==1.3.12
        anjuta-common=2:3.34.0-8 balsa-data=2.6.4-2 blueman=2.3.5-2+b1 cervisia=4:22.12.3-1
        easytag=2.4.3-5+b1 eog=43.2-1+deb12u1 gnome-boxes=43.2-1 gnome-contacts=43.1-1
        gnome-terminal-data=3.46.8-1 gnumeric-common=1.12.55-1 gpodder=3.11.1-1
        hexchat-common=2.16.1-1 homebank-data=5.6.2-1 kaddressbook=4:22.12.3-1 kalarm=4:22.12.3-1
        kile-l10n=4:2.9.93-2 konversation-data=22.12.3-1 ktorrent-data=22.12.3-1
        libkf5mailcommon5abi2=4:22.12.3-1 lokalize=4:22.12.3-1
        mate-control-center-common=1.26.0-2+deb12u1 okular=4:22.12.3-1+deb12u1
        plasma-workspace-data=4:5.27.5-2+deb12u2 pluma-common=1.26.0-1+deb12u1
        skrooge-common=2.29.0-1 tellico-data=3.4.6-1 xfce4-panel=4.18.2-1 zim=0.75.1-1
    """,
    "sealed-2": """
        creme-crm==2.8.6 django-comments-xtd==2.10.13 django-organizations==2.7.0
        basket-data=2.49-1 bluefish-data=2.2.12-1.1 dconf-editor=43.0-1
        deja-dup=44.0-2 dia-common=0.97.3+git20220525-5 engrampa-common=1.26.0-1+deb12u2
        evince-common=43.1-2+deb12u1 exfalso=4.5.0-2 gnome-commander-data=1.16.0-1 gnote=43.1-1
        grisbi-common=2.0.5-1 juk=4:22.12.3-1 kbibtex-data=0.9.90-1.1 kexi-data=1:3.2.0-3
        kget=4:22.12.3-1 kmenuedit=4:5.27.5-2 knotes=4:22.12.3-1 kphotoalbum=5.9.1-1
        krdc=4:22.12.3-1 labplot-data=2.9.0-1 libkf5ksieve-data=4:22.12.3-1+deb12u1
        network-manager-gnome=1.30.0-2 pan=0.154-1 spacefm-common=1.0.6-5 totem-common=43.0-2
        uget=2.2.3-2+b2 umbrello-data=4:22.12.3-1 xfce4-session=4.18.1-1
    """,
    "sealed-3": """
        audacity-data=3.2.4+dfsg-1 calligrasheets-data=1:3.2.1+dfsg-6 cantor=4:22.12.3-1
        cherrytree=0.99.48+dfsg-1 geany-plugins-common=1.38+dfsg-2 glade=3.40.0-3+b1
        gnome-subtitles=1.8-1 gtg=0.6-2 gtranslator=42.0-1 inkscape=1.2.2-2+deb12u1
        kdepim-runtime=4:22.12.3-1 kdiff3=1.10.0-1 kmplot=4:22.12.3-1 kraft=1.0-1+b1 krename=5.0.2-1
        ktexteditor-data=5.103.0-1.1 ktimetracker=4:5.0.1-3 kwin-data=4:5.27.5-3
        libkf5xmlgui-data=5.103.0-1 lxpanel-data=0.10.1-2 mousepad=0.5.10-2 mozo=1.26.2-1
        parley-data=4:22.12.3-1 planner-data=0.14.91-2 plasma-nm=4:5.27.5-2 poedit-common=3.2.2-1
        print-manager=4:22.12.3-1 rkward-data=0.7.5-1 sound-juicer=3.38.0-2.1
        timeshift=22.11.2-1+deb12u1 xarchiver=1:0.5.4.20-2 xfburn=0.6.2-1+b1 xournalpp=1.1.3-1
    """,
    "sealed-4": """
        aegisub-l10n=3.2.2+dfsg-7+deb12u1 alacarte=3.44.2-1 almanah=0.12.3-2+b1
        amule-common=1:2.3.3-3 ario-common=1.6-1.2 asunder=2.9.7-2 atril-common=1.26.0-2+deb12u4
        audacious=4.2-1 backintime-common=1.3.3-4 baobab=43.0-1 bijiben=40.1-6 bluedevil=4:5.27.5-2
        caja-admin=0.0.5-1 caja-extensions-common=1.26.1-1.2 calligraplan=1:3.3.0-2
        calligrawords-data=1:3.2.1+dfsg-6 catfish=4.16.4-2 cheese-common=43.0-1 diffuse=0.7.7-1
        dino-im-common=0.4.2-1 drawing=1.0.2-1 efax-gtk=3.2.8-2.3+b1 eiciel=0.10.0-1 elisa=22.12.3-1
        endeavour-common=43.0-1 entangle=3.0-3 eom-common=1.26.0-2
        evolution-data-server-common=3.46.4-2+deb12u1 evolution-ews=3.46.4-1 fcitx5-data=5.0.21-3
        filelight=4:22.12.3-1 firewalld=1.3.3-1~deb12u2 foxtrotgps=1.2.2+bzr331-1
        genius-common=1.0.27-1 gentoo=0.20.7-2 gerbv=2.9.6-1 gftp-common=2.9.1~beta-1 ghex=43.1-1
        giggle=0.7-5+b1 gigolo=0.5.2-1 gjiten=3.1-2 glabels-data=3.4.1-4 gmpc-data=11.8.16-19
        gmtp=1.3.11-3.1+b1 gnomad2=2.9.6-8 gnome-activity-journal=1.0.0-3 gnome-calendar=43.1-2
        gnome-chess=1:43.1-1 gnome-color-manager=3.36.0-1+b1 gnome-flashback-common=3.46.0-1
        gnome-font-viewer=43.0-1 gnome-mastermind=0.3.1-7 gnome-music=42.1-1 gnome-nettool=42.0-1
        gnome-packagekit-common=43.0-1 gnome-panel-data=3.46.0-1 gnome-photos=43.0-2
        gnome-shell-common=43.9-0+deb12u2 gnome-sound-recorder=43~beta-1 gnome-split=1.2-4
        gnome-system-tools=3.0.0-9.1 gnomint=1.3.0-4+b1 gnunet-gtk=0.19.0-4 gnusim8085=1.4.1-1+b1
        gobby=0.6.0-1 goobox=3.6.0-11 gourmand=1.1.0+really1.1.0~rc3-3 gpick=0.2.6-1
        gpicview=0.2.5-3+b2 gpredict=2.3-72-gc596101-3 grsync=1.3.0-1+b1 gscan2pdf=2.13.2-1
        gtetrinet=0.7.11+git20200916.46e7ade-2+b1 gtimelog=0.11.3-2 gtkam=1.0-3+b1
        gtkhash=1.4+git20220617-3 gtkpod-data=2.1.5-10 gtkterm=1.2.1-1 guake=3.9.0-2 gufw=22.04.0-1
        gwaei=3.6.2-9+b1 gwakeonlan=0.8.5-1 gwyddion-common=2.62-1 gxneur=0.20.0-2.1+b1
        hamster-time-tracker=3.0.2-4 ibus-anthy=1.5.14-1 ibus-table=1.16.14-1
        kaffeine=2.0.18+git20230226.439cd0d-1 kajongg=4:22.12.3-1 kalendar=22.12.3-1
        kamoso=22.12.3-1 kapptemplate=4:22.12.3-1 kbackup=22.12.3-1 kblocks=4:22.12.3-1
        kbruch=4:22.12.3-1 kcachegrind=4:22.12.3-1 kcalc=4:22.12.3-1 kde-cli-tools-data=4:5.27.5.1-2
        kde-config-cron=4:22.12.3-1 kdenetwork-filesharing=4:22.12.3-1 kdepim-addons=22.12.3-1
        kdepim-themeeditors=4:22.12.3-1 kdesvn=2.1.0-3 kdevelop-php-l10n=22.12.2-1 kdf=4:22.12.3-1
        keditbookmarks=22.12.3-1 kf5-messagelib-data=4:22.12.3-2~deb12u1 kfind=4:22.12.3-1
        kfloppy=4:22.12.3-1 kgamma5=5.27.5-2 kgoldrunner=4:22.12.3-1 khotkeys-data=4:5.27.5-2
        kig=4:22.12.3-1 killbots=4:22.12.3-1 kimagemapeditor=4:22.12.3-1 kinfocenter=4:5.27.5-2
        kio-extras-data=4:22.12.3-1 kipi-plugins-common=4:22.12.3-1 kjots=4:5.1.0-5+b2
        klavaro=3.11-1+b1 kmag=4:22.12.3-1 kmix=4:22.12.3-1 kmousetool=4:22.12.3-1
        kmouth=4:22.12.3-1 knights=22.12.3-1 kolf=4:22.12.3-1 kolourpaint=4:22.12.3-1
        kompare=4:22.12.3-1 kontact=4:22.12.3-1 kpat=4:22.12.3-1 krfb=4:22.12.3-1
        krita-l10n=1:5.1.5+dfsg-2+deb12u1 kronometer=2.3.0-1 kross=5.103.0-1 kshutdown=5.2-2
        ksudoku=4:22.12.3-1 ksystemlog=4:22.12.3-1 kteatime=4:22.12.3-1 ktikz=0.13.2+ds1-1+b1
        ktimer=4:22.12.3-1 ktouch-data=4:22.12.3-1 kturtle=4:22.12.3-1 kwave=22.12.3-1
        kwordquiz=4:22.12.3-1 libkf5akonadi-data=4:22.12.3-1 libkf5akonadicalendar-data=4:22.12.3-1
        libkf5calendarsupport-data=4:22.12.3-1 libkf5configwidgets-data=5.103.0-1
        libkf5eventviews-data=4:22.12.3-1 libkf5incidenceeditor-data=22.12.3-1
        libkf5kdelibs4support-data=5.103.0-1 libkf5libkleo-data=4:22.12.3-1
        libkf5mailtransport-data=22.12.3-1 libkf5newstuff-data=5.103.0-1
        libkf5pimcommon-data=4:22.12.3-1 libkf5pimtextedit-data=22.12.3-1
        libkf5textwidgets-data=5.103.0-1 libreoffice-l10n-ar=4:7.4.7-1+deb12u14
        libreoffice-l10n-de=4:7.4.7-1+deb12u14 libreoffice-l10n-es=4:7.4.7-1+deb12u14
        libreoffice-l10n-fr=4:7.4.7-1+deb12u14 libreoffice-l10n-hi=4:7.4.7-1+deb12u14
        libreoffice-l10n-id=4:7.4.7-1+deb12u14 libreoffice-l10n-it=4:7.4.7-1+deb12u14
        libreoffice-l10n-ja=4:7.4.7-1+deb12u14 libreoffice-l10n-ko=4:7.4.7-1+deb12u14
        libreoffice-l10n-nl=4:7.4.7-1+deb12u14 libreoffice-l10n-pl=4:7.4.7-1+deb12u14
        libreoffice-l10n-pt-br=4:7.4.7-1+deb12u14 libreoffice-l10n-ru=4:7.4.7-1+deb12u14
        libreoffice-l10n-tr=4:7.4.7-1+deb12u14 libreoffice-l10n-zh-cn=4:7.4.7-1+deb12u14
        libreoffice-l10n-zh-tw=4:7.4.7-1+deb12u14 lightdm-gtk-greeter-settings=1.2.2-5
        lollypop=1.4.37-1 lxappearance=0.6.3-1+b2 lxsession-data=0.5.5-2 lxtask=0.1.10-1
        lxterminal=0.4.0-2 mate-menu=22.04.2-1 mate-screensaver-common=1.26.1-1+deb12u1
        mate-session-manager=1.26.0-1+deb12u1 mate-terminal-common=1.26.0-2
        mate-user-share-common=1.26.0-1 mate-utils-common=1.26.0-1+deb12u1 mcomix=2.1.0-2
        menulibre=2.2.2-2 mlterm-common=3.9.0-1+b1 modem-manager-gui=0.0.20-5 mtpaint=3.40-3.1+b2
        mugshot=0.4.3-1 mypaint-data=2.0.1-9 nautilus-share=0.7.5-0.3 nfoview=1.29-2
        nted=1.10.18-13+b1 obconf=1:2.0.4+git20150213-2+b1 ocrfeeder=0.8.5-1 okteta=5:0.26.10-1
        orage-data=4.16.0-2 osmo=0.4.4-2 palapeli-data=4:22.12.3-1 parole=4.16.0-3
        pdfarranger=1.9.2-1 pim-sieve-editor=4:22.12.3-1 pitivi=2022.06-1+b1
        plasma-discover-common=5.27.5-2+deb12u1 plasma-systemmonitor=5.27.5-2 plasma-vault=5.27.5-2
        polari=43.0-1 pragha=1.3.4-2+b2 qalculate-gtk=4.5.1-1 rabbitvcs-core=0.18-6
        rapid-photo-downloader=0.9.33-1.1 rednotebook=2.29.3+ds-1 revelation=0.5.5-1
        ristretto=0.12.4-1 rocs=4:22.12.3-1 rox-filer=1:2.11-7 rsibreak=4:0.12.15-1 sakura=3.8.6-1
        scim=1.4.18+git20211204-0.1 simple-scan=42.5-2
        software-properties-common=0.99.30-4.1~deb12u1 solfege=3.23.4-11 sonata=1.7.0-2
        soundkonverter=3.0.1-3+b1 stardict-common=3.0.7+git20220909+dfsg-4
        subtitlecomposer=0.7.1-4+b3 subtitleeditor=0.54.0-6 sweep=0.9.3-9+b1 sweeper=4:22.12.3-1
        syncthing-gtk=0.9.4.4+ds+git20221205+12a9702d29ab-2 synfigstudio=1.5.1-1 terminator=2.1.2-2
        tilix-common=1.9.5-2 tryton-client=6.0.26-1+deb12u1 uim-data=1:1.8.8-9.2 viking=1.10-2
        vinagre=3.22.0-8.1 wxmaxima=22.12.0-1 xfce4-appfinder=4.18.0-1 xfce4-clipman=2:1.6.2-1
        xfce4-cpugraph-plugin=1.2.7-1 xfce4-mailwatch-plugin=1.3.0-1+b1 xfce4-places-plugin=1.8.3-1
        xfce4-power-manager-data=4.18.1-1 xfce4-taskmanager=1.5.5-1 xfce4-terminal=1.0.4-1
        xfdesktop4-data=4.18.1-1 xfe-i18n=1.45-2 xfwm4=4.18.0-1 xpad=5.8.0-1
        xsane-common=0.999-12.1~deb12u1 yad=0.40.0-1+b1 yakuake=22.12.3-1 zanshin=22.12.3-1
        zenity-common=3.44.0-1
    """,
}
LOCALES = {
    locale: locales.split()[0]
    for locales in (
        *("ar", "de", "es", "fr", "hi", "id", "it", "ja", "ko", "nl", "pl", "ru", "tr"),
        *("pt pt_BR pt_PT", "zh-Hans zh_Hans zh_CN", "zh-Hant zh_Hant zh_TW"),
    )
    for locale in locales.split()
}
MAX_LENGTH = 50
_TRANS = r"""\{% *trans(?:late)? +(["'])((?:(?!\1).)+)\1[^%]*%\}"""
_TAGS = r"(?:\s|<(?!/?(?:a|button)\b)[^<>]*>|\{% *icon[^%]*%\})*"
_IN_TEMPLATE = [
    re.compile(rf"<(?:button|a)\b[^<>]*>{_TAGS}{_TRANS}{_TAGS}</(?:button|a)>"),
    re.compile(rf"""<input\b(?=[^<>]*type=.submit)[^<>]*value=["']{_TRANS}"""),
    re.compile(rf"\{{% *element button[^%]*%\}}\s*{_TRANS}"),
]
_MNEMONIC = re.compile(r" ?[(（][_&]\w[)）]|[_&](?=\w)")
_NO_LABEL = re.compile(r"[%{}<>\n=/]|[:?]$|[^.]\.$|^[^A-Z]")


@dataclass
class Message:
    english: str
    labels: set[tuple[str, str]] = field(default_factory=set)
    """Pairs of a language and the text in that language, including English."""

    @property
    def hash(self) -> str:
        return _hash(self.english.casefold())

    @property
    def is_held_out(self) -> bool:
        return int(self.hash, 16) % 2 == 1


def messages(batch: str) -> list[Message]:
    found: dict[str, Message] = {}
    for pin in PACKAGES[batch].split():
        for english, labels in _controls(_fetch(pin), is_web="==" in pin).items():
            message = found.setdefault(english.casefold(), Message(english))
            message.labels |= {("en", message.english), *labels}
    return sorted(found.values(), key=lambda message: message.english.casefold())


def all_english(batch: str) -> set[str]:
    """Returns every English message of a batch in lower case, whether or not it is a control's."""
    keys = {key for pin in PACKAGES[batch].split() for _, key, _ in _translations(_fetch(pin))}
    return {_visible_text(key.rpartition("\x04")[2]).casefold() for key in keys}


def _fetch(pin: str) -> Path:
    """Download and unpack a package without running it, and return its folder."""
    folder = CACHE / re.sub(r"\W+", "-", pin)
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=CACHE) as scratch:
            files = Path(scratch, "files")
            if "==" in pin:
                install = ["uv", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:"]
                _run(*install, "--python", sys.executable, "--target", files, pin, cwd=scratch)
            else:
                _run("apt-get", "download", "-qq", pin, cwd=scratch)
                _run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), files, cwd=scratch)
            files.rename(folder)
    return folder


def _run(*command: str | Path, cwd: str) -> None:
    subprocess.run(command, cwd=cwd, check=True, timeout=600)


def _controls(folder: Path, is_web: bool) -> dict[str, set[tuple[str, str]]]:
    """Find a package's control labels, and their translations.

    In a web app these are the templates' buttons and links. In a desktop app they are the messages
    that have a mnemonic or the context `@action`.
    """
    templates = [path.read_text("utf-8", "replace") for path in folder.rglob("*.html") if is_web]
    in_templates = {
        hit[2] for text in templates for each in _IN_TEMPLATE for hit in each.finditer(text)
    }
    found = defaultdict(set)
    for language, key, translation in _translations(folder):
        context, _, source = key.rpartition("\x04")
        has_mnemonic = len(_MNEMONIC.findall(source)) == 1
        is_control = (
            source in in_templates if is_web else has_mnemonic or context.startswith("@action")
        )
        english = _visible_text(source)
        if is_control and len(english) <= MAX_LENGTH and not _NO_LABEL.search(english):
            found[english].add((language, _visible_text(translation)))
    return {
        english: {(language, text) for language, text in labels if text not in ("", english)}
        for english, labels in found.items()
    }


def _translations(folder: Path) -> Iterator[tuple[str, str, str]]:
    for path in sorted(folder.rglob("LC_MESSAGES/*.mo")):
        if (language := LOCALES.get(path.parent.parent.name)) and path.is_file():
            with path.open("rb") as file:
                # gettext has no public way to list a catalogue.
                catalogue = vars(gettext.GNUTranslations(file))["_catalog"]
            yield from ((language, k, v) for k, v in catalogue.items() if isinstance(k, str))


def _visible_text(text: str) -> str:
    return _MNEMONIC.sub("", text).strip().removesuffix("...").removesuffix("…").strip()


class SampledLabel(NamedTuple):
    hash: str
    language: str
    text: str
    english: str


def sample_labels(messages: list[Message], draw: dict[str, Any]) -> list[SampledLabel]:
    """Picks the distinct texts with the lowest hashes, as a label file's `[draw]` table says."""
    destructive = set(draw["destructive_messages"].split())
    pool = sorted(
        (
            SampledLabel(_hash(f"{draw['seed']} {language} {text}"), language, text, each.english),
            "destructive" if each.hash in destructive else "other",
        )
        for each in messages
        for language, text in each.labels
    )
    taken: Counter[tuple[str, str]] = Counter()
    drawn: dict[str, SampledLabel] = {}
    for label, kind in pool:
        if label.text not in drawn and taken[label.language, kind] < draw["per_language"][kind]:
            taken[label.language, kind] += 1
            drawn[label.text] = label
    return sorted(drawn.values(), key=lambda label: (label.language, label.hash))


def _hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:10]
