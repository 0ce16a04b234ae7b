from bot.runtime.workspaces import Workspaces


async def test_a_secret_is_stored_for_injection_only_with_a_host(at_terminal, worktop):
    async def store(*words):
        return await worktop(at_terminal, "secrets", "set", *words, stdin="a-long-value\n")

    code, errors = await store("LOOSE", "--inject")
    await store("GITHUB", "--host", "https://api.github.com/", "--inject")
    await store("CRM", "--host", "crm.example.com", "--header", "X-Api-Key")
    await store("HELD", "--host", "db.example.com")

    assert code and "Add --host HOST" in errors
    assert (await worktop(at_terminal, "secrets", "list"))[1].splitlines() == [
        "GITHUB\tshared\tapi.github.com\tinjected into Authorization",
        "CRM\tshared\tcrm.example.com\tinjected into X-Api-Key",
        "HELD\tshared\tdb.example.com",
    ]


async def test_a_value_from_a_file_saved_on_windows_is_stored_clean(at_terminal, worktop):
    await worktop(at_terminal, "secrets", "set", "TOKEN", stdin="\ufeffa-long-value\r\n")

    (secret,) = Workspaces(at_terminal.home, {}).named("terminal").vault.all()
    assert secret.value == "a-long-value"
