"""A shop's orders as an MCP server. It needs `pip install mcp`, but only to record."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("shop")
orders = {7: "delivered", 12: "on its way"}


@server.tool()
def lookup(order: int) -> str:
    """Get the status of an order."""
    return orders.get(order, "no such order")


@server.tool()
def refund(order: int) -> str:
    """Refund an order."""
    if order not in orders:
        return "no such order"
    orders[order] = "refunded"
    return "refunded"


server.run()
