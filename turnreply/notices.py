"""What the bot says when a turn ends without a whole answer: what happened, then what to try."""

_TURN_ID = {
    "en": " (turn `{turn_id}`)",
    "zh": "（编号 `{turn_id}`）",
    "es": " (ref. `{turn_id}`)",
    "ru": " (код `{turn_id}`)",
}

_ENDINGS = {
    "empty": {
        "en": "The model gave no answer. Send /retry, or put it another way.",
        "zh": "模型没有给出回答。请发送 /retry 重试，或换个说法。",
        "es": "El modelo no dio ninguna respuesta. Envía /retry o dilo de otra forma.",
        "ru": "Модель не дала ответа. Отправьте /retry или сформулируйте иначе.",
    },
    "out_of_rounds": {
        "en": "I reached my limit of steps before finishing. Ask me to continue, or split the task into smaller ones.",
        "zh": "任务还没完成，我就达到了步数上限。你可以让我继续，或把任务拆小一些。",
        "es": "Llegué a mi límite de pasos antes de terminar. Pídeme que continúe o divide la tarea en partes.",
        "ru": "Лимит шагов исчерпан, а задача не завершена. Попросите меня продолжить или разбейте её на части.",
    },
    "loop_guard": {
        "en": "I kept repeating the same step, so I stopped without an answer. Try rephrasing or adding detail.",
        "zh": "我一直在重复同一个步骤，所以停了下来，没能得出答案。请换个说法或补充细节。",
        "es": "Repetía el mismo paso, así que me detuve sin una respuesta. Prueba a reformularlo o a dar más detalles.",
        "ru": "Один и тот же шаг повторялся, и пришлось остановиться без ответа. Перефразируйте или уточните запрос.",
    },
    "timed_out": {
        "en": "This took too long, so I stopped before finishing. Send /retry, or ask for less at once.",
        "zh": "处理时间过长，我没完成就停止了。请发送 /retry 重试，或一次少问一些。",
        "es": "Esto tardaba demasiado y me detuve antes de terminar. Envía /retry o pide menos cosas a la vez.",
        "ru": "Время ожидания истекло, ответ не завершён. Отправьте /retry или упростите запрос.",
    },
    "failed_unavailable": {
        "en": "I couldn't reach the model, or it broke off. Send /retry in a moment.",
        "zh": "无法连接到模型，或连接中途断开了。请稍后发送 /retry 重试。",
        "es": "No pude conectar con el modelo, o la conexión se cortó. Envía /retry en un momento.",
        "ru": "Не удалось связаться с моделью, или связь оборвалась. Отправьте /retry чуть позже.",
    },
    "failed_rate_limited": {
        "en": "The model is getting too many requests right now. Wait a minute, then send /retry.",
        "zh": "模型目前收到的请求过多。请等一分钟再发送 /retry。",
        "es": "El modelo está recibiendo demasiadas solicitudes. Espera un minuto y envía /retry.",
        "ru": "Сейчас к модели слишком много запросов. Подождите минуту и отправьте /retry.",
    },
    "failed_credentials": {
        "en": "I have no access to the model. Ask an admin to check its key, credit and name, then send /retry.",
        "zh": "我无法使用该模型。请让管理员检查密钥、余额和模型名称，然后发送 /retry。",
        "es": "No tengo acceso al modelo. Pide a un administrador que revise clave, saldo y nombre, y envía /retry.",
        "ru": "Нет доступа к модели. Попросите администратора проверить ключ, баланс и имя модели и отправьте /retry.",
    },
    "failed_rejected": {
        "en": "The model's provider rejected this request. Try rephrasing it, or start afresh with /new.",
        "zh": "模型服务商拒绝了这个请求。请换个说法，或发送 /new 开始新对话。",
        "es": "El proveedor del modelo rechazó esta solicitud. Prueba a reformularla o empieza de cero con /new.",
        "ru": "Провайдер модели отклонил запрос. Сформулируйте его иначе или начните заново с /new.",
    },
    "failed_filtered": {
        "en": "The provider's content filter blocked this reply. Try rephrasing, or start afresh with /new.",
        "zh": "这条回复被服务商的内容过滤器拦截了。请换个说法，或发送 /new 开始新对话。",
        "es": "El filtro de contenido del proveedor bloqueó esta respuesta. Reformúlalo o empieza de cero con /new.",
        "ru": "Фильтр содержимого у провайдера заблокировал ответ. Сформулируйте иначе или начните заново с /new.",
    },
    "failed_overflow": {
        "en": "This is more than the model can read at once. Send something shorter, or start afresh with /new.",
        "zh": "内容超出了模型一次能读取的长度。请发送短一些的内容，或发送 /new 开始新对话。",
        "es": "Es más de lo que el modelo puede leer de una vez. Envía algo más corto o empieza de cero con /new.",
        "ru": "Модель не может прочитать столько за раз. Сократите сообщение или начните заново с /new.",
    },
    "failed_expired": {
        "en": "I was interrupted and couldn't get back to this in time. Send /retry if you still need an answer.",
        "zh": "处理被中断，我没能及时恢复。如果仍需要回答，请发送 /retry。",
        "es": "Hubo una interrupción y no pude retomar esto a tiempo. Envía /retry si aún necesitas una respuesta.",
        "ru": "Работа прервалась, и вовремя вернуться к ней не удалось. Если ответ ещё нужен, отправьте /retry.",
    },
    "failed_crashed": {
        "en": "I crashed several times while working on this, so I gave up. Try asking another way, or tell an admin.",
        "zh": "处理这条消息时我多次崩溃，只好放弃。请换个方式提问，或告知管理员。",
        "es": "Fallé varias veces al procesar esto y lo dejé. Pídelo de otra forma o avisa a un administrador.",
        "ru": "После нескольких сбоев обработка прекращена. Попробуйте спросить иначе или сообщите администратору.",
    },
    "failed_unapproved": {
        "en": "Nobody answered my request in time, so I did not run the tool. Send /retry to be asked again.",
        "zh": "没有人及时回应我的请求，所以我没有运行该工具。发送 /retry 可再次确认。",
        "es": "Nadie respondió a tiempo a mi solicitud, así que no usé la herramienta. Envía /retry para repetirla.",
        "ru": "На мой запрос не ответили вовремя, и инструмент не был запущен. Отправьте /retry, и я спрошу снова.",
    },
    "failed_internal": {
        "en": "Something went wrong on my side. Send /retry, and tell an admin if it happens again.",
        "zh": "我这边出了点问题。请发送 /retry 重试；如果再次出现，请告知管理员。",
        "es": "Algo falló por mi parte. Envía /retry y, si se repite, avisa a un administrador.",
        "ru": "На моей стороне произошла ошибка. Отправьте /retry, а если она повторится, сообщите администратору.",
    },
}

NOTICES: dict[str, dict[str, str]] = {
    **{
        key: {language: text + _TURN_ID[language] for language, text in texts.items()}
        for key, texts in _ENDINGS.items()
    },
    "cut": {
        "en": "The reply was cut short by the model's length limit.",
        "zh": "回复达到了模型的长度上限，已被截断。",
        "es": "La respuesta se cortó por el límite de longitud del modelo.",
        "ru": "Ответ оборвался: достигнут предел длины у модели.",
    },
    "tools_done": {
        "en": "These tools did run: {tools}.",
        "zh": "以下工具已执行：{tools}。",
        "es": "Estas herramientas sí se ejecutaron: {tools}.",
        "ru": "Эти инструменты успели сработать: {tools}.",
    },
    "tools_unknown": {
        "en": "These tools were interrupted and may or may not have run: {tools}. Check before asking again.",
        "zh": "以下工具被中断，无法确定是否已执行：{tools}。请先核实，再重新请求。",
        "es": "Estas herramientas se interrumpieron y no sé si se ejecutaron: {tools}. Compruébalo antes de repetir.",
        "ru": "Работа этих инструментов прервалась, результат неизвестен: {tools}. Проверьте, прежде чем повторять.",
    },
}
