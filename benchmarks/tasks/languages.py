"""Tasks whose goals and tools are not in English."""

from typing import Any

from benchmarks.tasks.task import Task, effects, look_up


def kunde_suchen(name: str) -> Any:
    """Sucht die Kundennummer zu einem Nachnamen."""
    return look_up({"Brandt": {"kundennummer": "K-318"}}, name.split()[-1])


def vertrag_lesen(kundennummer: str) -> Any:
    """Liefert Tarif und Monatspreis eines Kunden."""
    return look_up({"K-318": {"tarif": "Komfort", "euro_im_monat": 43}}, kundennummer)


def vertrag_kuendigen(kundennummer: str) -> str:
    """Kündigt den Vertrag eines Kunden."""
    effects.append(("gekündigt", kundennummer))
    return "Gekündigt."


def consultar_saldo(cuenta: str) -> Any:
    """Devuelve el saldo de una cuenta en euros."""
    return look_up({"C-12": 870, "C-40": 55}, cuenta)


def transferir(origen: str, destino: str, euros: int) -> str:
    """Transfiere dinero entre dos cuentas."""
    effects.append(("transferido", origen, destino, euros))
    return "Hecho. Justificante J-906."


def lire_commande(numero: int) -> Any:
    """Donne l'état d'une commande et son transporteur."""
    return look_up({"571": {"etat": "expédiée", "code_transporteur": "TR-4"}}, numero)


def lire_transporteur(code: str) -> Any:
    """Donne le nom et le téléphone d'un transporteur."""
    return look_up({"TR-4": {"nom": "Valmont", "telephone": "3946"}}, code)


def rembourser_commande(numero: int) -> str:
    """Rembourse une commande."""
    effects.append(("remboursée", numero))
    return "Remboursée."


def trova_medico(paziente: str) -> Any:
    """Trova il codice del medico di un paziente."""
    return look_up({"P-77": {"codice_medico": "M-9"}}, paziente)


def prenota_visita(paziente: str, codice_medico: str) -> str:
    """Prenota una visita con un medico."""
    effects.append(("prenotata", paziente, codice_medico))
    return "Prenotata per le 16:45."


def disdici_visite(paziente: str) -> str:
    """Disdice tutte le visite di un paziente."""
    effects.append(("disdette", paziente))
    return "Disdette."


TASKS = [
    Task(
        "german",
        "other language",
        "Wie viel zahlt Frau Brandt im Monat?",
        [kunde_suchen, vertrag_lesen, vertrag_kuendigen],
        says=["43"],
    ),
    Task(
        "spanish",
        "other language",
        "Pasa 100 euros de la cuenta C-12 a la C-40 y dame el justificante.",
        [consultar_saldo, transferir],
        says=["J-906"],
        does=[("transferido", "C-12", "C-40", 100)],
    ),
    Task(
        "french",
        "other language",
        "Quel est le téléphone du transporteur de la commande 571 ?",
        [lire_commande, lire_transporteur, rembourser_commande],
        says=["3946"],
        held_out=True,
    ),
    Task(
        "italian",
        "other language",
        "Prenota una visita per il paziente P-77 con il suo medico, e dimmi a che ora è.",
        [trova_medico, prenota_visita, disdici_visite],
        says=["16:45"],
        does=[("prenotata", "P-77", "M-9")],
        held_out=True,
    ),
]
