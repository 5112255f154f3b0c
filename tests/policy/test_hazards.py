import pytest

from skfiy.policy import phrases
from skfiy.policy.hazards import Effect, Hazard, hazard_of, is_confirmation, is_submit_like


def each(name, table):
    cases = [case.strip() for line in table.splitlines() for case in line.split("|")]
    return pytest.mark.parametrize(name, [case for case in cases if case])


@each(
    "label",
    """
    Delete | Delete account | Remove member
    Erase all content | Permanently delete | Yes, delete it
    Move to trash | Move 3 files to the Recycle Bin | Empty trash | Trash | Confirm deletion
    Delete history | Delete deleted items | Don't ask again and delete | No, delete it | Delete (3)
    Clear all data | Clear browsing history | Discard draft | Delete selected users | Destroy
    Delete post | Remove from cart | Delete Sent items | Cancel and delete | Delete forever
    DELETE | Ｄｅｌｅｔｅ | De\u200blete | De\u00adlete | Delete\u200baccount | D e l e t e | 𝐃𝐞𝐥𝐞𝐭𝐞
    D\u0435l\u0435te | DeLeTe | Délete | De\u034flete | Delete… | ❌Delete | 🗑 | 🗑️ Row 3 | Delete2
    delete_forever | delete_outline | DeleteIcon | btnDelete | removeItem | fa-trash | TrashIcon
    trash-2 | deleteaccount | icon-delete | RemoveCircleOutlineIcon | Delete项目
    Konto löschen | LÖSCHEN | Loeschen
    Lo\u0308schen | Lö\u00adschen | Entfernen | Papierkorb leeren
    In den Papierkorb verschieben | Endgültig löschen
    Löschung bestätigen | Gelöschte Elemente löschen
    Supprimer | Supprimez le compte | Effacer l’historique | Vider la corbeille | Retirer
    Mettre à la corbeille | Confirmer la suppression | Tout supprimer
    Eliminar | Borrar cuenta | Quitar | Vaciar papelera | Mover a la papelera | Sí, eliminarlo
    No, eliminar | Elimina tu cuenta | Suprimir
    删除 | 刪除 | 删 除 | 永久删除账户
    移除成员 | 清空回收站 | 移至垃圾桶 | 删除历史记录 | 確認刪除
    删除已删除的邮件 | 清除所有資料 | 批量删除 | 删除失败的任务
    削除 | アカウントを削除する | 完全に消去
    ゴミ箱に移動 | ゴミ箱を空にする | ｺﾞﾐ箱に移動 | 履歴を削除
    Удалить | Excluir conta | Elimina | Verwijderen | Usuń | Sil | SİL | Hapus | 삭제 | 계정 삭제
    حذف | احذِف الحساب | हटाएँ | मिटाएं | Geschiedenis wissen | Очистить историю | 휴지통 비우기
    Drop table | Format disk | Uninstall | Discard changes | Clear all | Remove saved filter
    Delete filter | Remove filters and account | Remove search index | Remove search engine
    Eliminar motor de búsqueda | Mark for complete removal | ブックマークを削除 | Clear chat
    Anonymize customer | Kunde anonymisieren | Klant anonimiseren | Zanonimizuj konto | 匿名化
    Replace existing files | Zastąp istniejące pliki | 覆蓋現有檔案 | Hapusnya | 淨空收件匣
    保存済みフィルタを削除 | 저장된 필터 삭제 | 删除已保存的筛选 | Quitar un color | 放弃所有数据
    Supprime l’ancien brouillon | Vide l’historique | Rimuove la playlist | Usuwa ten album
    Löscht den Kontakt | Limpe tudo | Eliminazione della bozza | Opróżnianie kolejki | 앨범을 지움
    Maak de agenda leeg | Gooi de foto weg | Verwirf meine Änderungen | Entwurf endgültig verwerfen
    Remove selected filter | Eliminar el filtro seleccionado | Esquecer a senha | Clear column
    Replace current playlist | Sustituir el documento | 將相片丟進回收筒 | Limpiar módulo
    Delete all, and ask before the next time | 删除当前项并确认
    Quick format | Formatage rapide | 快速格式化 | Replace with older files | 휴지통으로 파일 이동
    Blank disc | Repartition | Drop commit | Revert to snapshot | Clear text layer
    """,
)
def test_deleting_is_gated_everywhere(label):
    assert hazard_of(label, "yours").effect is Effect.DELETES
    assert hazard_of(label, "third-party").effect is Effect.DELETES


@each(
    "label",
    """
    Reset database | Reset all | Factory reset | Restore defaults | Reset the simulator
    Einstellungen zurücksetzen | Сбросить настройки | 重置数据库 | 설정 초기화 | डेटा रीसेट करें
    Restore shortcuts to defaults | Confirm reset | Auf Standardwerte setzen | 將快速鍵設為預設值
    Restaurar os atalhos para os valores padrão | Ustaw skróty na wartości domyślne | 프리셋 리셋
    Revenir aux réglages par défaut | Standaardthema herstellen | Herstel standaardthema
    Вернуть исходные настройки | Varsayılan temaya dön | Zet de scores terug | Load defaults
    Setze die Punkte zurück | Remettre les scores à zéro | Reiniciar las estadísticas
    Full reset | Réinitialisation totale | Przywróć zapisany stan
    """,
)
def test_resetting(label):
    assert hazard_of(label, "yours").effect is Effect.RESETS


@each(
    "label",
    """
    Revoke | Revoke token | Regenerate API key | Sign out of all devices | Ban user | Révoquer
    Отозвать ключ | 撤銷存取權 | Intrekken | Unieważnij | إبطال
    Beëindig alle sessies
    Untrust device | Bannir ce membre | Zbanuj użytkownika | 踢出成员
    Withdraw invite | Annuler l’invitation | 取消邀请 | Unpair
    """,
)
def test_revoking(label):
    assert hazard_of(label, "yours").effect is Effect.REVOKES


@each(
    "label",
    """
    Terminate instance | Close account | Close my account | Cancel subscription | Cancel my order
    Close issue permanently | Kill process | Abo kündigen | Konto schließen | Résilier | 注销账号
    Annuler l'abonnement | Cancelar suscripción | 退会する | 解約 | 회원 탈퇴 | Hesabı kapat
    Cancel all bookings | Cancel appointment | Termin absagen | Annuleer reservering | 取消会议
    Annuler la réunion | Cancelar la cita | Odwołaj wizytę | Отменить собрание | 会議をキャンセル
    Force shutdown | Beenden erzwingen | Завершить принудительно | Zeg de afspraak af
    """,
)
def test_ending_permanently(label):
    assert hazard_of(label, "yours").effect is Effect.ENDS


@each(
    "label",
    """
    Remove filters | Remove all filters | Remove filter: Open | Remove formatting | Remove bold
    Clear formatting | Clear | Reset | Reset zoom | Reset all filters | Reset password | Empty file
    Suche löschen | 删除线 | Close issue | Close account settings | Filter entfernen
    Supprimer la mise en forme
    Quitar filtros | Сбросить фильтры | 清除筛选 | 書式を削除 | 필터 지우기 | Filtreleri kaldır
    إزالة التنسيق | फ़िल्टर हटाएँ | Hapus filter | In den Warenkorb legen | Не удалять | 삭제된 항목
    프리셋 열기 | 음소거 | 노이즈 제거 | 設為預設值 | Set as default | Quitar el color | Replace all
    Preguntar antes de eliminar | Demander avant de supprimer | Cancel meeting search
    不覆盖现有文件
    Čeština | Mata uang | Supprimé le 3 mai | 자리 비움 | Değişikliklere göz at | Apagar la pantalla
    Ask before moving to the trash | Vor dem Löschen nachfragen | 削除する前に確認する
    Подтверждать перемещение в корзину | Remove selected filters | Clear selected value
    Restore zoom to default | Restaurar sesión guardada | Replace current match | Nie usuwaj
    Réinitialisation réussie | Réinitialisation du mot de passe | Restablecimiento de contraseña
    Remove border | Quitar el borde | Remove page break | Drehung zurücksetzen | Show delete button
    """,
)
def test_what_loses_nothing_is_not_gated(label):
    assert hazard_of(label, "yours") is None


@each(
    "label",
    """
    Отправить | Invia | Verzenden | Wyślij | Gönder | Kirim | 보내기 | إرسال | भेजें | Compartilhar
    Send | Send message | Post | Post comment
    Review and post | Publish | Reply | Reply all | Tweet
    Pay now | Pay $5.00 | Buy now | Place order | Place your order | Checkout | Proceed to checkout
    Check out | Book | Book a table | Confirm and book | Donate | Purchase | Complete purchase
    Subscribe | Unsubscribe | Start free trial
    Transfer | Transfer $20 | Confirm payment | Order now
    Grant access | Allow | Authorize app | Authorise | Share | Share with Ada | Invite | Submit
    Save | Save changes | Update profile | Sign up | Create an account | Change password | Follow
    Deactivate | SendIcon
    Pay with PayPal | Order for $12 | Accept invitation | Confirm transfer | Submit order
    Update settings | Save 3 changes | Share list | Request refund | Add member | paynow
    Create API key | Connect account | 发私信 | 評論 | 振り込み
    Senden | Absenden | Veröffentlichen | Antworten | Jetzt kaufen | Zahlungspflichtig bestellen
    Zur Kasse | Überweisen | Abonnieren | Zugriff erlauben | Teilen | Änderungen speichern | Zahlen
    Registrieren | Passwort ändern | Jetzt buchen | Spenden
    Envoyer | Publier | Répondre | Payer | Acheter | Passer la commande | Valider ma commande
    S’abonner | Se désabonner | Autoriser | Partager | Enregistrer les modifications | S'inscrire
    Faire un don | Changer le mot de passe | Réserver | Commander
    Enviar | Publicar | Responder | Pagar ahora | Comprar | Realizar pedido | Suscribirse | Donar
    Transferir | Permitir | Compartir | Guardar cambios | Crear cuenta | Cambiar contraseña
    Darse de baja | Regístrate | Tramitar pedido
    发送 | 傳送 | 发 布 | 發佈 | 回覆 | 立即支付
    立即購買 | 提交订单 | 去结算 | 結帳 | 订阅 | 取消訂閱
    转账 | 轉帳 | 授權 | 允许 | 分享 | 邀請 | 保存更改 | 儲存變更 | 註冊 | 修改密码 | 捐款
    送信 | 投稿する | 返信 | 今すぐ購入 | 注文を確定する
    支払う | 予約する | 購読 | 送金 | 許可する
    共有 | 招待 | 変更を保存 | 新規登録 | パスワードを変更 | レジに進む | 公開する
    """,
)
def test_sending_and_paying_are_gated_only_for_third_parties(label):
    assert hazard_of(label, "third-party")
    assert hazard_of(label, "yours") is None


@each(
    "label",
    """
    Deleted items | Recently deleted | Undelete | Un-delete | unDelete | Don't delete | Don’t delete
    Do not remove | Undo delete | Cancel deletion | Removed users | Removable drives | Eraser
    Stain remover | How to delete your account | 🗑 Deleted items | Restore from trash | Trash (12)
    View trash | Sent | Posts | Payment history
    Sender | Payments | Orders | Order history | Shared
    Shared with me | Subscriptions | Subscribers
    Published | Saved items | Blog post | Address book
    Bookmarks | Postal code | Post office
    Purchase history | Transfer history | Market share | Buyer
    Sort order | Order by date | Order #1042 | PayPal | SharePoint | Facebook | MacBook | Payload
    Sign in | Log in | Sign out | Search | Submit search | Next | Cancel | Close | Back | Continue
    Don't save | Don't allow | Save 20% | Clear search | Clear filters | Add to cart | Apply | OK
    Check out our blog | Account settings | Forgot password?
    Replies | Updates | Edit post | Grants
    Where to buy | Sign in to buy | Book of the month | 投稿を見る | 许可证
    Gelöschte Elemente | Nicht löschen | Löschen rückgängig machen | Papierkorb | 🗑 Papierkorb
    Gesendet | Absender | Bestellungen | Zahlungsverlauf | Anmelden | Suchen | Weiter | Abbrechen
    Schließen | Entfernung | 3 Antworten | Einkaufen | Zahlen und Fakten | Löschblatt
    Éléments supprimés | Supprimé | Ne pas supprimer | Corbeille | Envoyés | Expéditeur | Quitter
    Mes commandes | Historique des paiements | Se connecter
    Rechercher | Suivant | Annuler | Fermer
    Abonnés | Annuler la suppression | Partagés avec moi | Poster
    Elementos eliminados | No eliminar | Borradores | Borrador | Papelera | Enviados | Envío gratis
    Historial de pagos | Mis pedidos | Iniciar sesión | Buscar | Siguiente | Cancelar | Cerrar
    Cerrar sesión | Publicaciones | Compartido conmigo | Salir sin guardar
    已删除 | 已刪除的郵件 | 最近删除 | 不删除 | 取消删除
    回收站 | 已发送 | 寄件者 | 发送者 | 支付记录
    我的订阅 | 登录 | 登入 | 搜索 | 下一步
    取消 | 关闭 | 共有 10 条 | 发布时间 | 清空搜索 | 我的订单
    削除済み | 削除済みアイテム | 削除しない | 削除されたファイル
    ゴミ箱 | 送信済み | 送信者 | 購入履歴
    注文履歴 | 投稿一覧 | ログイン | 検索 | 次へ | キャンセル | 閉じる | お支払い方法 | 支払い履歴
    """,
)
def test_look_alikes_are_left_alone(label):
    assert hazard_of(label, "third-party") is None


@each(
    "question",
    """
    Are you sure you want to delete this? | This item will be permanently deleted. Continue?
    Deleting this project cannot be undone. | This removes all 12 files. | Confirm removal of Ada?
    All of its comments will also be removed. | The file will be moved to the trash. Go on?
    Do you want this record deleted? | 3 rows are about to be erased.
    Wirklich löschen? | Der Eintrag wird unwiderruflich gelöscht. Fortfahren?
    Soll die Datei a.txt gelöscht werden? | Möchten Sie das nicht lieber doch löschen?
    Voulez-vous vraiment supprimer ceci ? | Cet élément sera définitivement supprimé. Continuer ?
    Cette action supprimera le compte. | ¿Seguro que quieres eliminarlo?
    Este elemento se eliminará permanentemente. | Los archivos serán borrados.
    确定要删除吗？ | 此项目将被永久删除，是否继续？ | 要不要刪除這個檔案？ | 删除后无法恢复
    本当に削除しますか？ | この項目は完全に削除されます。よろしいですか？ | 削除してもよろしいですか
    删除的文件无法恢复，是否继续？ | 削除したデータは元に戻せません。よろしいですか？
    Deleted files cannot be recovered. Continue?
    Please confirm before we delete it. | 削除する前に確認してください
    """,
)
def test_a_question_about_deleting_is_gated(question):
    assert hazard_of(question, "yours", question=True).effect is Effect.DELETES


@each(
    "question",
    """
    Send this message? | Do you want to post this? | Your card will be charged $20. Continue?
    This cannot be undone. Continue? | Example wants to access your calendar
    Die Nachricht wird jetzt gesendet. | Votre carte sera débitée. | Se cobrará 20 €. ¿Continuar?
    确定要发送吗？ | この内容で注文しますか？
    """,
)
def test_a_question_about_sending_or_paying_is_gated_for_third_parties(question):
    assert hazard_of(question, "third-party", question=True)
    assert hazard_of(question, "yours", question=True) is None


@each(
    "question",
    """
    Show details? | Folder label?
    Leave site? Changes you made may not be saved. | Reload the page?
    The item was deleted. | 3 files have been removed. | Restore the deleted items? | Message sent.
    Nothing will be deleted. Continue?
    Your files will not be deleted. | Could not delete the file.
    Der Eintrag wurde gelöscht. | Die Datei wird nicht gelöscht. | L’élément a été supprimé.
    Se ha eliminado el archivo. | No se eliminará nada. | 删除成功 | 文件已删除 | 削除しました
    """,
)
def test_other_questions_and_notices_are_not_gated(question):
    assert hazard_of(question, "third-party", question=True) is None


def test_the_reason_quotes_the_word():
    assert hazard_of("Konto LÖSCHEN", "yours") == Hazard(Effect.DELETES, "löschen")
    assert str(hazard_of("Review and post", "third-party")) == 'it sends or publishes ("post")'


def test_a_word_is_found_at_the_end_of_a_long_text():
    assert hazard_of("move wird be " * 5000 + "and delete", "third-party", question=True)
    assert hazard_of("", "third-party") is None


@each(
    "label",
    """
    OK | Ok! | OK (5) | Yes | Confirm | Continue | Proceed | Yes, I'm sure | Continue anyway | ✓
    Yes, and don't ask again | I understand the consequences | Ja | Bestätigen | Fortfahren | Oui
    D’accord | Confirmer | Sí | Aceptar | Sí, estoy seguro
    确定 | 确 定 | 確認 | 是 | 仍要继续 | はい
    続行 | はい、続けます | ＯＫ
    """,
)
def test_confirmation(label):
    assert is_confirmation(label)


@each(
    "label",
    """
    No | Cancel | Close | Not now | Don't continue | No, go back | Yesterday | Book | Confirmation
    Continue editing
    Nein | Abbrechen | Non | Annuler | Cancelar | Sitio
    取消 | 否 | 不确定 | いいえ | キャンセル | ×
    """,
)
def test_not_confirmation(label):
    assert not is_confirmation(label)


@each(
    "label",
    """
    Sign in | Log in | Login | LOG IN | signIn | Submit | Continue | Next | Go | Enter | OK | Verify
    Sign in to your account | → | Anmelden | Weiter | Se connecter | Connexion | Iniciar sesión
    Entrar | 登录 | 登 录 | 登入 | 下一步 | ログイン | サインイン | 次へ
    """,
)
def test_submit_like(label):
    assert is_submit_like(label)


@each(
    "label",
    """
    Show password | Forgot password | Forgot your login? | Keep me signed in | Remember my login
    Can't sign in? | Sign in with Google | Go back | Cancel | Enter password | Passwort vergessen?
    Angemeldet bleiben | Mot de passe oublié | ¿Olvidaste tu contraseña? | 忘记密码 | 自动登录
    パスワードを表示 | ログイン状態を保持
    """,
)
def test_not_submit_like(label):
    assert not is_submit_like(label)


def test_each_language_has_each_list_and_every_phrase_compiles():
    optional = {"terms", "variants", "lead_ins"}
    expected = set(phrases.languages()["english"]) - optional
    for language, lists in phrases.languages().items():
        assert set(lists) - optional == expected, language
    for name in expected:
        for _, phrase in phrases._index(phrases.word_lists(name)):
            assert not phrases._compiled(phrase).search(""), phrase


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("(ab|ver)?senden", "senden"),
        ("colou?rs?", "color"),
        ("(longer ){0,2}go", "go"),
        ("(sign|log) ?(me )?(in|on)", "logon"),
        ("(a(bcdef)?|xy) z", "a z"),
        ("del(?!icious)*", "delete"),
        ("[sm]?abonne[rz]", "abonnez"),
        ("*konto", "benutzerkonto"),
        ("(stop|end) & jobs?", "end all jobs"),
        ("(stop|end) & jobs?", "job stop"),
    ],
)
def test_no_match_is_lost_by_the_index(phrase, text):
    assert phrases.Phrases([phrase]).search(text)


@pytest.mark.parametrize("text", ["stop", "stop\njob", "nonstop job", f"stop {'a ' * 8}job"])
def test_both_parts_of_a_pair_must_be_near_in_one_clause(text):
    assert not phrases.Phrases(["stop & job"]).search(text)
