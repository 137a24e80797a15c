"""The headings that a roster is known by. Each matches a whole cell, never a part of one."""

import re


def key(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold()).removesuffix("s")


def _keys(headings: str) -> frozenset[str]:
    return frozenset(map(key, headings.split(",")))


LOGINS = _keys(
    """username, user, user id, login, login id, login name, SIS login id, net id, account,
    GitHub username, Benutzername, Anmeldename, nom d'utilisateur, identifiant, usuario,
    nombre de usuario, usuário, nome de usuário, nome utente, gebruikersnaam, användarnamn,
    uživatelské jméno, nazwa użytkownika, kullanıcı adı, логин, имя пользователя, 用户名,
    ユーザー名, 사용자 이름"""
)
NAMES = _keys("name, learner, student, participant, attendee, roster")
EMAILS = _keys(
    """email, mail, email address, email addresses, mail address, student email, attendee email,
    E-Mail-Adresse, courriel, correo, correo electrónico, 邮箱, メールアドレス"""
)
# These hold no user names, but show that their row is the headings.
OTHERS = _keys("id, student id, role, full name, first name, last name, given name, surname")
FULL_NAMES = _keys(
    """name, full name, student, student name, learner, participant, attendee, display name,
    sortable name, vollständiger Name, nom complet, nombre completo, 姓名, 氏名"""
)
FIRST_NAMES = _keys("first name, given name, forename, Vorname, prénom, nombre, voornaam")
LAST_NAMES = _keys("last name, surname, family name, Nachname, nom, apellido, achternaam")
SECTIONS = (  # the likeliest first
    _keys("section, section name, course section, lab section, sección"),
    _keys("group, lab group, tutorial group, Gruppe, Gruppen, groupe, grupo"),
)
KNOWN = LOGINS | NAMES | EMAILS | OTHERS
# These could also be someone's role or user name.
AMBIGUOUS = _keys("user, account, mail, learner, student, participant, attendee, usuario, usuário")
