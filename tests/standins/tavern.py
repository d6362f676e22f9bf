"""The Discord server that most tests take place in."""


class Tavern:
    def __init__(self, discord):
        self.server = discord.add_server("The Last Ferry")
        self.tavern = self.server.add_channel("tavern")
        self.cellar = self.server.add_channel("cellar")
        self.quests = self.server.add_forum("quests")
        self.hall = self.server.add_voice_channel("Hall")
        self.owner = discord.owner
        self.ingrid = discord.add_user("ingrid", display_name="Ingrid")
        self.tomas = discord.add_user("tomas", display_name="Tomas")
        self.keeper = discord.add_user("keeper", display_name="Keeper")
        self.keepers = self.server.add_role("Keepers", manage_channels=True)
        self.server.add_member(self.keeper, roles=[self.keepers])
