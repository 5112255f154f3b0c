"""An app with everything that makes a recording go stale: a clock, ids and a counter."""

import itertools
import json
import time
import uuid

from tests.support.site import Reply

PAGE = """
<h1>Shop</h1><p id=clock></p>
<label>Note <input id=note></label>
<ul>
  <li>Tea <button>Add</button> <input type=checkbox></li>
  <li>Tea cup <button>Add</button> <input type=checkbox></li>
  <li>Spoon <button>Add</button> <input type=checkbox></li>
</ul>
<p id=cart>Cart: empty</p>
<button id=order>Order</button> <p id=out role=status></p>
<a href=/thanks>Finish</a>
<script>
  setInterval(() => clock.textContent = new Date().toISOString(), 250)
  for (const row of document.querySelectorAll('li'))
    row.querySelector('button').onclick = () => cart.textContent = `Cart: ${row.firstChild.data}`
  order.onclick = async () => {
    const body = JSON.stringify({
      note: note.value,
      cart: cart.textContent.trim(),
      wrapped: [...document.querySelectorAll('li input')].map(box => box.checked),
    })
    const made = await (await fetch('/api/orders', {method: 'POST', body})).json()
    out.textContent = `Order ${made.number} was placed at ${made.time}, ref ${made.id}`
  }
</script>
"""
DEAD = PAGE.replace("order.onclick", "order.onauxclick")
WRONG = PAGE.replace("was placed", "was lost")
ORDER = {"note": "For Ada", "cart": "Cart: Tea", "wrapped": [False, False, True]}
ORDER_STEP = 4


def serve(site):
    numbers = itertools.count(7)

    def place(_request):
        made = {"number": next(numbers), "time": time.strftime("%X"), "id": str(uuid.uuid4())}
        return Reply(json.dumps(made))

    site.pages |= {"/": PAGE, "/thanks": "<h1>Thank you</h1>"}
    site.routes["/api/orders"] = place


def orders(site):
    return [json.loads(request.body) for request in site.asked("/api/orders")]


def record(skfiy, site):
    """Records a run as an agent would, by refs and with no conditions."""
    goal = ("--goal", "buy=Buy some tea", "--done-when", "buy:text=Thank you")
    with skfiy.begin(f"{site.url}/", *goal) as run:
        boxes = [line for line in run.tree.splitlines() if "checkbox" in line]
        steps = [
            f"fill --ref {run.ref('Note')} --text 'For Ada'",
            f"click --ref {run.ref('Add')}",
            f"click --ref {boxes[2].partition('ref=')[2].partition(']')[0]}",
            f"click --ref {run.ref('Order')}",
            f"click --ref {run.ref('Finish')}",
        ]
        assert run("batch", "--goal", "buy", *steps).status == "OBSERVED"
        assert run("verdict buy pass").status == "ok"
    return run
